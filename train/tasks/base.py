from ..task import Columns, Ends, Options, Task  # TEMP

__all__ = ["Columns", "Ends", "Options", "Task"]
