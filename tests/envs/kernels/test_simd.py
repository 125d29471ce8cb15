"""The vector and bit instructions of kernels, against NumPy and Python."""

import operator

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pilegym.envs.kernels.simd import (
    bit_count,
    bit_length,
    bit_set,
    convert,
    load,
    load_word,
    lowest_bit,
    reinterpret,
    scratch,
    store,
    total,
    where,
)

WIDTH = 20  # no power of two, so that no processor has a register for just that
bytes_ = arrays(np.int8, WIDTH)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"]
)
def test_operators_with_lanes_or_a_number_on_either_side(name):
    operation = getattr(operator, name)

    @numba.njit
    def compute(left, right, number, results):
        a, b = load(left, 0, WIDTH), load(right, 0, WIDTH)
        store(results[0], 0, convert(operation(a, b), np.int32))
        store(results[1], 0, convert(operation(a, number), np.int32))
        store(results[2], 0, convert(operation(number, b), np.int32))

    @given(bytes_, bytes_, st.integers(-128, 127))
    def check(a, b, number):
        results = np.empty((3, WIDTH), np.int32)
        compute(a, b, number, results)
        expected = [operation(a, b), operation(a, number), operation(number, b)]
        assert np.array_equal(results, expected)

    check()


@numba.njit
def shifted_and_chosen(values, places, results):
    lanes, by = load(values, 0, WIDTH), load(places, 0, WIDTH)
    store(results[0], 0, lanes << by)
    store(results[1], 0, lanes >> by)
    store(results[2], 0, where(lanes < 0, by, 9))
    return bit_set(lanes < 0), total(lanes)


@given(bytes_, arrays(np.int8, WIDTH, elements=st.integers(0, 7)))
def test_shifts_choices_and_summaries(values, places):
    results = np.empty((3, WIDTH), np.int8)
    negative, summed = shifted_and_chosen(values, places, results)
    expected = [values << places, values >> places, np.where(values < 0, places, 9)]
    assert np.array_equal(results, expected)
    assert negative == sum(1 << lane for lane in range(WIDTH) if values[lane] < 0)
    assert summed == values.sum(dtype=np.int8)


@numba.njit
def retyped(values, quarters, words):
    lanes = load(values, 0, WIDTH)
    store(quarters, 0, convert(convert(lanes, np.float32) * np.float32(0.25), np.int32))
    store(words, 0, reinterpret(lanes, np.int32))
    return load_word(values, 1)


@given(bytes_)
def test_conversions(values):
    quarters, words = np.empty(WIDTH, np.int32), np.empty(WIDTH // 4, np.int32)
    assert retyped(values, quarters, words) == int.from_bytes(values[1:5].tobytes(), "little")
    assert quarters.tolist() == [int(value / 4) for value in values.tolist()]
    assert words.tobytes() == values.tobytes()


@pytest.mark.parametrize("array", [np.zeros(2 * WIDTH, np.int8)[::2], np.zeros(WIDTH, bool)])
def test_arrays_that_lanes_would_misread_are_refused(array):
    with pytest.raises(Exception, match="contiguous array of numbers"):
        numba.njit(lambda values: bit_set(load(values, 0, WIDTH) != 0))(array)


@numba.njit
def about_bits(number):
    return bit_count(number), bit_length(number), lowest_bit(number)


@given(st.integers(0, 2**63 - 1))
def test_bits(number):
    lowest = (number & -number).bit_length() - 1 if number else 64
    assert about_bits(number) == (number.bit_count(), number.bit_length(), lowest)


def test_scratch_space_is_zeroed_each_time():
    @numba.njit
    def tallies(values, results):
        for row in range(len(values)):
            counts = scratch(WIDTH)
            for value in values[row]:
                counts[value] += 1
            store(results[row], 0, load(counts, 0, WIDTH))

    values, results = np.array([[0, 0, 19], [3, 0, 3]]), np.empty((2, WIDTH), np.int8)
    tallies(values, results)
    assert np.array_equal(results, [np.bincount(row, minlength=WIDTH) for row in values])
