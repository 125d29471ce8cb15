"""Steal the Pile as text, in colour and as a picture."""
