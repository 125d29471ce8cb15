"""Agents for Steal the Pile."""
