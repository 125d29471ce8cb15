"""The two games: rules, batch engines, simulators, and Gymnasium and PettingZoo adapters."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
