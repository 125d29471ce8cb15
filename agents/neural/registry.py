"""TEMP"""

from ..networks import GIVEN_CLASSES as GIVEN_CLASSES  # TEMP
from ..networks import build_network as build_network
from ..networks import user_class as user_class
