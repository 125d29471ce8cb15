"""All that benchmarking and training know of each game, in a folder for each."""

from ..registry import find_task as find_task  # TEMP
