"""Each game's adapter to evaluation and training, in a folder for each, and their registry."""
