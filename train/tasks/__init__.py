"""All that benchmarking and training know of each game."""
