"""Steal the Pile as a benchmark and as something to learn."""
