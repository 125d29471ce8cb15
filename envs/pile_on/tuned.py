from .optimised import *  # noqa: F403  # TEMP
