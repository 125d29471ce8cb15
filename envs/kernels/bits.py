"""Questions about the bits of a number, each of which takes a kernel one instruction."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _instruction(build: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def define(_typing: Any, _bits: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, bits: build(builder, *bits)

    defined: Callable[[int], int] = intrinsic(define)
    return defined


# The index of the lowest set bit
lowest_bit = _instruction(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
# As the methods of Python's int, for numbers that are not negative
bit_count = _instruction(lambda builder, bits: builder.ctpop(bits))
bit_length = _instruction(
    lambda builder, bits: builder.sub(bits.type(64), builder.ctlz(bits, cgutils.false_bit))
)
