"""Confidence intervals, aggregates over seeds and tasks, and ratings."""
