"""Training runs: their folders, checkpoints, seeds and clusters."""
