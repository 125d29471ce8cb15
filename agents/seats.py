"""TEMP"""

from ..envs.core.policy import Actor as Seats  # noqa: F401  # TEMP
