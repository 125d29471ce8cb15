"""The second network of Pile-On. Stored weights depend on it, so it never changes."""
