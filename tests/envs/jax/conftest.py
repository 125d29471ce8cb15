"""The JAX tests step batches of one size, so that each env compiles once."""

import functools

import jax
import numpy as np
import pytest

import pilegym.envs.jax as pj

# Compiling is most of these tests' time. The examples run with XLA's optimisations.
jax.config.update("jax_disable_most_optimizations", True)


class Batch:
    """An env's functions, vmapped over `size` games, with results as NumPy arrays."""

    size = 64

    def __init__(self, env):
        self.env = env
        self.init, self.init_from = self._batched(env.init), self._batched(env.init_from)
        self.step, self.auto_reset = self._batched(env.step), self._batched(pj.auto_reset(env))

    def keys(self, seed):
        return np.random.default_rng(seed).integers(2**32, size=(self.size, 2), dtype=np.uint32)

    def repeat(self, value):
        return np.repeat(np.asarray(value, np.int32)[None], self.size, 0)

    @staticmethod
    def _batched(function):
        compiled = jax.jit(jax.vmap(function))
        return lambda *arguments: jax.device_get(compiled(*arguments))


@pytest.fixture(scope="session")
def batch_of():
    cached = functools.cache(Batch)
    return lambda env_id, **options: cached(pj.make(env_id, **options))
