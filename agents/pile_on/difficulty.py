from ...envs.pile_on.difficulty import *  # noqa: F403  # TEMP
