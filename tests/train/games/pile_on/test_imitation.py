"""The expert's labelled positions, and learning from them."""

import models
import numpy as np
import pytest
from spreading import run_contents

from pilegym import agents
from pilegym.agents.pile_on.v2.features import encode
from pilegym.envs.pile_on.holdout import is_test_deal
from pilegym.train import make_config, resume, train
from pilegym.train.configs.migrations import migrate_checkpoint
from pilegym.train.games.pile_on import expert
from pilegym.train.games.pile_on.expert import labelled_positions
from pilegym.train.runs.folder import RunFolder

SMALL = {"algorithm": "imitation", "width": 16, "depth": 1, "num_envs": 16, "ranks": 9}


@pytest.mark.parametrize(("ranks", "spaces"), [(13, 2), (13, 1), (7, 1)])
def test_the_labels_agree_with_the_exact_solver(ranks, spaces):
    labelled, labels = labelled_positions(60, ranks, spaces, key=1), []
    for seen, safe in zip(labelled.observations, labelled.safe, strict=True):
        piles = models.piles_in(seen)
        for action in filter(None, encode(seen[None]).actions[0]):
            (source, target), count = divmod(action // 4, len(piles)), action % 4 + 1
            after = models.moved(piles, (source, target, count))
            if models.breaks(after) < models.breaks(piles):
                assert (agents.solve(after) is not None) == bool(safe >> source & 1)
                labels.append(safe >> source & 1)
        assert safe
    assert 0.1 < np.mean(labels) < 0.7  # most digs of a position drawn at random would be safe
    assert len(np.unique(labelled.observations, axis=0)) > 55


@pytest.mark.slow
def test_it_learns(tmp_path):
    config = make_config("pile-on", **SMALL | {"ranks": 13}, steps=32_768, validation_deals=400)
    run = RunFolder(train(config, tmp_path)).load()
    assert run.history[-1]["validation"] > run.baselines["tips"] + 0.15
    assert agents.load("pile-on", tmp_path).track == "taught"


def test_it_resumes_exactly(tmp_path):
    sizes = {"steps": 384, "rollout_steps": 8, "checkpoint_every": 128, "validation_deals": 10}
    config = make_config("pile-on", **SMALL, **sizes, one_space_share=0.25)
    train(config, tmp_path / "stopped", callback=lambda metrics: metrics["steps"] < 128)
    assert run_contents(resume(tmp_path / "stopped")) == run_contents(train(config, tmp_path / "a"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network_version": 1}, "needs network_version 2"),
        ({"track": "reward"}, "taught"),
        ({"ranks": 14}, "imitation is made for at most 13 ranks"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(make_config("pile-on", **SMALL | settings), tmp_path)


def test_the_expert_plays_no_test_deal(monkeypatch):
    deal_of, play = {}, expert._play

    def noting(games, key, deals, observations, *labels):
        play(games, key, deals, observations, *labels)
        for seen, is_test in zip(observations, is_test_deal(deals), strict=True):
            deal_of.setdefault(seen.tobytes(), []).append(is_test)

    monkeypatch.setattr(expert, "_play", noting)
    kept = labelled_positions(100, 4, 1, key=1).observations
    assert any(all(each) for each in deal_of.values())
    assert not any(all(deal_of[seen.tobytes()]) for seen in kept)


def test_an_earlier_run_on_a_small_suite_table_says_that_it_met_test_deals():
    config = make_config("pile-on", algorithm="imitation", ranks=6, spaces=1, width=8, depth=1)
    for ranks, met in ((6, True), (7, False)):
        header = {"format": 2, "history": [], "settings": config.settings() | {"ranks": ranks}}
        assert migrate_checkpoint({}, header)[1]["trained_on_test_deals"] is met
