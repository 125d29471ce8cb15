"""The one place where work is spread over threads, processes or a Ray cluster."""

from .workers import Workers

__all__ = ["Workers"]
