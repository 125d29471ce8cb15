from .text import draw_in_colour as draw  # noqa: F401  # TEMP
