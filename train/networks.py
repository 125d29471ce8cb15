"""The networks of `agents` that `pilegym.train` offers. A lazy name must come from a submodule."""

from ..agents.network_agent import NetworkAgent
from ..agents.neural.base import Network, Scores

__all__ = ["Network", "NetworkAgent", "Scores"]
