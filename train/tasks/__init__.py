"""All that benchmarking and training know of each game, in a folder for each."""
