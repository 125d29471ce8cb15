"""The learning algorithms, and the envs that feed them."""
