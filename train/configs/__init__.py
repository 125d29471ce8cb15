"""A run's configuration: how it is built and migrated, and the shipped TOML files."""
