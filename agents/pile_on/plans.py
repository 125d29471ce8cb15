from ...envs.pile_on.solver import *  # noqa: F403  # TEMP
