"""The benchmark suite: two protocols of six tasks, shipped baselines, and results that replay."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
