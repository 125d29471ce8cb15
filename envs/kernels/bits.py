from .simd import bit_count, bit_length, lowest_bit  # TEMP

__all__ = ["bit_count", "bit_length", "lowest_bit"]
