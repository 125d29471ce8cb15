from . import render as render  # TEMP
