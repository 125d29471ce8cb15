"""tests/envs/test_batch.py holds `make_vec_env` to SB3's own `DummyVecEnv`."""

from sb3_contrib import MaskablePPO

from pilegym.train import make_vec_env


def test_runs_of_neighbouring_seeds_share_no_deal():
    def deals(env):
        return {row.tobytes() for row in env.reset()}

    given = [deals(make_vec_env("PileOn-v0", 50, seed)) for seed in range(3)]
    assert len(set().union(*given)) == 150
    model = MaskablePPO("MlpPolicy", make_vec_env("PileOn-v0", 50), n_steps=32, seed=1)
    assert deals(model.env) == given[1]
