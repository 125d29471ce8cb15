"""TEMP"""

from ..network_agent import NetworkAgent as NetworkAgent  # TEMP
