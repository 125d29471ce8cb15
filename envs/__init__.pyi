from .core.simulator import Simulator as Simulator
from .core.states import States as States
from .games import simulator as simulator
