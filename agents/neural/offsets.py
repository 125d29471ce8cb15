"""Named slices of a row of features. This needs no torch."""

import collections
import itertools
from typing import Any


def offsets(fields: str) -> Any:
    """Where each field starts, and the row's `size`, as a tuple that kernels take for constants.

    `fields` has their names in order. `name:5` is five entries wide.
    """
    names, _, widths = zip(*(field.partition(":") for field in fields.split()), strict=True)
    starts = itertools.accumulate((int(width or 1) for width in widths), initial=0)
    return collections.namedtuple("Offsets", [*names, "size"])(*starts)  # type: ignore[arg-type]
