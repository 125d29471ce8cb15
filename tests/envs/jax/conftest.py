"""The JAX tests step batches of one size, so that each env compiles once."""

import functools

import jax
import numpy as np
import pytest

import pilegym.envs.jax as pj
from pilegym.envs.games import FRONTIER

# Compiling is most of these tests' time. The examples run with XLA's usual settings.
QUICK_TO_COMPILE = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):  # the older emitters take half the time, and are gone since
    QUICK_TO_COMPILE["xla_cpu_use_fusion_emitters"] = False


class Batch:
    """An env's functions, vmapped over `size` games, with results as NumPy arrays."""

    size = 64

    def __init__(self, env):
        self.env = env
        self.init, self.init_from = self.compile(env.init), self.compile(env.init_from)
        self.step, self.auto_reset = self.compile(env.step), self.compile(pj.auto_reset(env))

    def keys(self, seed):
        return np.random.default_rng(seed).integers(2**32, size=(self.size, 2), dtype=np.uint32)

    def repeat(self, value):
        return np.repeat(np.asarray(value, np.int32)[None], self.size, 0)

    @staticmethod
    def compile(function):
        compiled = jax.jit(jax.vmap(function), compiler_options=QUICK_TO_COMPILE)
        return lambda *arguments: jax.device_get(compiled(*arguments))


@pytest.fixture(scope="session")
def batch_of():
    cached = functools.cache(Batch)

    def batch(env_id, **options):
        few_deals = options.get("solvable_only") or env_id in FRONTIER
        small_table = {"table_size": 1000} if few_deals else {}
        return cached(pj.make(env_id, **options, **small_table))

    return batch
