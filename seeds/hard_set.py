from . import HARD_FILE as FILE  # TEMP
from . import hard_deals

__all__ = ["FILE", "hard_deals"]
