"""What the games' pictures and coloured text share. Only `canvas` and `faces` load Pillow."""
