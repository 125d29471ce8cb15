"""The second network of Steal the Pile. Stored weights depend on it, so it never changes."""
