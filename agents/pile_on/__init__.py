"""Agents for Pile-On."""
