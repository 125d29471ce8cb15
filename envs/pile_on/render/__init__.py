"""Pile-On as text, in colour and as a picture."""
