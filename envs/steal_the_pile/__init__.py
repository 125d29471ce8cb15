"""Steal the Pile, a hidden-hand game for 2 to 12 players."""
