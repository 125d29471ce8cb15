"""Playing and watching the games in a terminal."""
