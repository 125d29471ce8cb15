"""Pile-On as a benchmark and as something to learn."""
