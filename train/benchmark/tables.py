from ..tables import show  # TEMP
from .printout import headline, tables

__all__ = ["headline", "show", "tables"]
