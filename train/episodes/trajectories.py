"""TEMP"""

from ..trajectories import Episode as Episode  # TEMP
from ..trajectories import play_out as play_out
