"""Bit counts and SIMD vectors for kernels. A vector is a few numbers, its *lanes*.

Loops over a hand or a row of piles are too short for the compiler to vectorise, and their branches
are mispredicted. These are LLVM's portable vectors, so they compile for any processor.

They take `+ - * & | ^ << >>` and comparisons, with a like vector or with a number for every lane.
They keep their element type and wrap around in it. No index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Simd: TypeAlias = Any


class _SimdType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"Simd({element}, {count})")


@register_model(_SimdType)
class _SimdModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _SimdType) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """`define` takes the arguments' types, and gives a signature and what generates the code."""
    defined: Callable[..., Any] = intrinsic(prefer_literal=True)(define)
    return defined


def _on_bits(build: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def define(_typing: Any, _bits: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, bits: build(builder, *bits)

    return _instruction(define)


lowest_bit = _on_bits(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))  # its index
# As the methods of Python's int, for numbers that are not negative
bit_count = _on_bits(lambda builder, bits: builder.ctpop(bits))
bit_length = _on_bits(
    lambda builder, bits: builder.sub(bits.type(64), builder.ctlz(bits, cgutils.false_bit))
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    """Where the index in the second argument points in the array that is the first."""
    if signature.args[0].layout != "C" or signature.args[0].dtype == types.boolean:
        raise TypeError("lanes need a contiguous array of numbers")
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), of.as_pointer())


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _SimdType) -> Any:
    """`value` as `lanes`: a number goes into every lane."""
    if isinstance(given, _SimdType):
        if given != lanes:
            raise TypeError(f"expected {lanes}, not {given}")
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    number = context.cast(builder, value, given, lanes.element)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)
    return builder.shuffle_vector(first, empty, everywhere)


@_instruction
def load(_typing: Any, array: Any, _start: Any, count: Any) -> Any:
    """`load(array, start, count)`: that many elements. The count must be a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = _SimdType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(lanes)
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return lanes(array, types.intp, count), generate


@_instruction
def store(_typing: Any, array: Any, _start: Any, value: Any) -> Any:
    """`store(array, start, value)`: the bytes of lanes or of a number, from that element on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.intp, value), generate


@_instruction
def load_word(_typing: Any, array: Any, _start: Any) -> Any:
    """`load_word(array, start)`: four bytes as a number, with the first one lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, cgutils.int32_t)
        return builder.zext(builder.load(address, align=1), ir.IntType(64))

    return types.int64(array, types.intp), generate


@_instruction
def scratch(_typing: Any, count: Any) -> Any:
    """`scratch(count)`: that many int8 zeros, a constant. They last until the caller returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    array = types.Array(types.int8, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        size, one = cgutils.intp_t(count.literal_value), cgutils.intp_t(1)
        data = cgutils.alloca_once(builder, cgutils.int8_t, count.literal_value)
        cgutils.memset(builder, data, size, 0)
        made = context.make_array(array)(context, builder)
        context.populate_array(
            made, data=data, shape=[size], strides=[one], itemsize=one, meminfo=None
        )
        return made._getvalue()

    return array(count), generate


@_instruction
def convert(_typing: Any, lanes: Any, kind: Any) -> Any:
    """`convert(lanes, np.float32)`, or to any signed integer type. Fractions are dropped."""
    old, new = lanes.element, kind.instance_type
    result = _SimdType(new, lanes.count)
    if old == types.boolean:
        name = "uitofp" if isinstance(new, types.Float) else "zext"
    elif isinstance(old, types.Float) or isinstance(new, types.Float):
        name = "fptosi" if isinstance(old, types.Float) else "sitofp"
    else:
        name = "sext" if new.bitwidth > old.bitwidth else "trunc"

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, name)(arguments[0], context.get_value_type(result))

    return result(lanes, kind), generate


@_instruction
def reinterpret(_typing: Any, lanes: Any, kind: Any) -> Any:
    """`reinterpret(lanes, np.int8)`: the same bytes as other elements, like NumPy's `view`."""
    new = kind.instance_type
    result = _SimdType(new, lanes.count * lanes.element.bitwidth // new.bitwidth)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(lanes, kind), generate


@_instruction
def where(_typing: Any, flags: Any, chosen: Any, other: Any) -> Any:
    """`where(flags, chosen, other)`, as in NumPy. `other` may be a number."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        otherwise = _spread(context, builder, arguments[2], other, chosen)
        return builder.select(arguments[0], arguments[1], otherwise)

    return chosen(flags, chosen, other), generate


@_instruction
def bit_set(_typing: Any, flags: Any) -> Any:
    """`bit_set(flags)`: a number in which bit i is set if lane i is true."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(flags.count)), ir.IntType(64))

    return types.int64(flags), generate


@_instruction
def total(_typing: Any, lanes: Any) -> Any:
    """`total(lanes)`: the sum of integer lanes, in their own type."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        name = f"llvm.vector.reduce.add.v{vector.count}{vector.element}"
        kind = ir.FunctionType(vector.element, [vector])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return lanes.element(lanes), generate


def _define(function: Any, name: str, compares: bool) -> None:
    def lanes_among(*operands: Any) -> Any:
        return next((each for each in operands if isinstance(each, _SimdType)), None)

    def result_type(left: Any, right: Any) -> Any:
        lanes = lanes_among(left, right)
        return _SimdType(types.boolean, lanes.count) if lanes and compares else lanes

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = lanes_among(*signature.args)
        operands = [
            _spread(context, builder, value, given, lanes)
            for value, given in zip(arguments, signature.args, strict=True)
        ]
        floating = isinstance(lanes.element, types.Float)
        if compares:
            return (builder.fcmp_ordered if floating else builder.icmp_signed)(name, *operands)
        return getattr(builder, f"f{name}" if floating else name)(*operands)

    type_callable(function)(lambda _context: result_type)
    lower_builtin(function, _SimdType, types.Any)(generate)
    lower_builtin(function, types.Number, _SimdType)(generate)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _name, compares=False)
_define(operator.lshift, "shl", compares=False)
_define(operator.rshift, "ashr", compares=False)
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), _sign, compares=True)
