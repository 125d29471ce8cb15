"""What every result starts from: the rules and the fixed benchmark sets."""
