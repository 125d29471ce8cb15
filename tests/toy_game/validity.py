import numpy as np

from .rules import CARDS


def check_table(options):
    """The table has one size."""


def check_observations(observations, width=None):
    if observations.shape[1] != CARDS:
        raise ValueError(f"an observation of High Card has {CARDS} entries")
    return observations.astype(np.float32), CARDS
