"""Pictures of cards on a table, drawn with Pillow."""
