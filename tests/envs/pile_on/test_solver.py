"""The solver against brute force and against published answers."""

import functools
import io
import json
import signal
import threading

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import final_infos

from pilegym import agents
from pilegym.agents.pile_on import solver
from pilegym.envs.pile_on import solver as plans
from pilegym.terminal import pile_on as terminal
from pilegym.train.census import census

# Phone water-sort levels with their published shortest solutions, relabelled with ranks: four from
# pkositsyn/water-sort-puzzle-solver (MIT), then level 105 from octo/watersort (ISC).
PUBLISHED = [
    ("A2A2 2A2A -", 7),
    ("A232 4432 5542 A534 A3A5 - -", 15),
    ("A232 2456 5673 8967 A479 6397 8A2A 4885 9534 - -", 28),
    ("A234 A522 6A78 9954 4379 7367 859A 8664 2853 - -", 27),
    ("AA23 4567 897T T96T 3J92 282J Q978 Q67Q 3A45 54J8 3QJ4 T6A5 - -", 41),
]
# Posted by Gregor Lingl to Python's edu-sig list in 2009
UNSOLVABLE = "J62A JT4A 9263 9483 7QT5 7Q25 5847 56Q7 3T89 3269 A4TJ A8QJ KKKK - -"
# Six small puzzles side by side: a shortest win is beyond any limit.
ENDLESS = "A2A2 2A2A 3434 4343 5656 6565 7878 8787 9T9T T9T9 JQJQ QJQJ KKKK - - - -"


def assert_wins(piles, moves):
    for move in moves:
        assert move in models.legal_moves(piles)
        piles = models.moved(piles, move)
    assert models.is_won(piles)


def scattered(ranks, spaces, seed):
    """Any position, not only a fresh deal."""
    slots = [*range(1, ranks + 1)] * 4 + [0] * 4 * spaces
    return models.piles_in(np.random.default_rng(seed).permutation(slots))


@settings(max_examples=100)
@given(size=st.sampled_from([(2, 3), (3, 1), (3, 2), (4, 1), (5, 1), (6, 1)]), seed=st.integers(0))
def test_the_solver_agrees_with_brute_force(size, seed):
    piles = scattered(*size, seed)
    length = models.shortest_win(piles)
    some, best = agents.solve(piles), agents.solve(piles, optimal=True)
    if length is None:
        assert (some, best) == (None, None)
    else:
        assert_wins(piles, some)
        assert_wins(piles, best)
        assert len(best) == length


@given(ranks=st.integers(2, 13), spaces=st.integers(1, 4), seed=st.integers(0))
def test_plans_win_on_any_table(ranks, spaces, seed):
    piles = scattered(ranks, spaces, seed)
    some, best = agents.solve(piles), agents.solve(piles, optimal=True)
    assert (some is None) == (best is None)
    if some is not None:
        assert_wins(piles, some)
        assert_wins(piles, best)
        assert len(best) <= len(some)


@pytest.mark.parametrize(("text", "length"), PUBLISHED)
def test_published_shortest_solutions(text, length):
    assert len(agents.solve(models.piles_from(text), optimal=True)) == length


def test_a_published_unsolvable_deal():
    assert agents.solve(models.piles_from(UNSOLVABLE)) is None


def test_known_shortest_solutions_win_in_the_env():
    env = gymnasium.make("PileOn-v0", illegal="raise", reward="sparse")
    for deal, length in {1: 43, 2: 40, 3: 41, 4: 41, 5: 41, 617: 41}.items():
        piles = models.piles_in(env.reset(options={"deal": deal})[0])
        moves = agents.solve(piles, optimal=True)
        rewards = [env.step(models.action_of(piles, move))[1] for move in moves]
        assert rewards == [0] * (length - 1) + [1]


def test_known_counts():
    two = census(range(1, 10_001), workers=2)
    assert (two["solvable"], two["first_unsolvable"][:5]) == (9927, [352, 386, 504, 809, 820])
    assert census(range(1, 10_001), spaces=3)["solvable"] == 10_000
    one = census(range(1, 60_001), spaces=1, workers=2)
    assert one["first_solvable"][:3] == [11450, 23321, 51785]


def test_solvable_only_filters_shuffles_but_not_numbered_deals():
    def solvable(**options):
        env = gymnasium.make_vec("PileOn-v0", 40, ranks=7, spaces=1, max_episode_steps=1, **options)
        env.reset(seed=0)
        env.step([0] * 40)
        redealt = env.step([0] * 40)[0]
        return [agents.solve(models.piles_in(each)) is not None for each in redealt]

    assert all(solvable(solvable_only=True))
    assert not all(solvable())
    observation, _ = gymnasium.make("PileOn-v0", solvable_only=True).reset(options={"deal": 352})
    assert models.piles_in(observation) == models.numbered_deal(352)


@pytest.mark.parametrize("mask", ["legal", "useful"])
def test_the_solver_agent_wins_every_solvable_game(mask):
    finals = final_infos("pile-on", "solver", "PileOnSmall-v0", 100, solvable_only=True, mask=mask)
    assert finals["is_success"].all()


def test_the_solver_agent_plans_anew_when_it_is_overruled():
    env, agent = gymnasium.make("PileOnThreeSpaces-v0"), agents.load("pile-on", "solver")
    observation, info = env.reset(options={"deal": 1})
    for step in range(100):
        action = agent.act(observation, info["action_mask"])
        observation, _, ended, _, info = env.step(
            info["action_mask"].argmax() if step == 1 else action
        )
        if ended:
            break
    assert info["is_success"]


def test_the_limit_refuses_a_long_search_and_changes_no_plan(command, tmp_path):
    (tmp_path / "board").write_text(ENDLESS)
    code, _, error = command("solve", tmp_path / "board", "--optimal", "--limit", 50_000)
    assert code == 2
    assert "can be won, but no shortest win was found within the limit of 50,000" in error
    assert "Solvable in" in command("solve", tmp_path / "board")[1]
    assert "deal 3: the game can" in command("solve", "--deals=3-9", "--optimal", "--limit=9")[2]
    assert f"[default: {plans.LIMIT}]" in " ".join(command("solve", "--help")[1].split())
    piles = models.numbered_deal(5)
    assert agents.solve(piles, True, limit=100_000) == agents.solve(piles, True)


def test_ctrl_c_stops_a_search_that_has_no_limit():
    agents.solve(models.numbered_deal(1), optimal=True)  # compiles
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a runner may ignore it
    try:
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            agents.solve(models.piles_from(ENDLESS), optimal=True, limit=2**62)
    finally:
        signal.signal(signal.SIGINT, before)


def test_past_the_limit_the_agent_and_the_hints_still_win(monkeypatch, command):
    monkeypatch.setattr(solver, "shortest_plan", functools.partial(plans.shortest_plan, limit=3))
    finals = final_infos("pile-on", "solver", "PileOnSmall-v0", 10, solvable_only=True)
    assert finals["is_success"].all()
    monkeypatch.undo()
    monkeypatch.setattr(terminal, "_HINT_LIMIT", 3)
    monkeypatch.setattr("sys.stdin", io.StringIO("check\nhint"))
    shown = command("play", "pile-on", "--deal", 1)[1]
    moves = agents.solve(models.numbered_deal(1))
    assert f"in {len(moves)} moves or fewer" in shown
    assert "type {} {} {}".format(*moves[0]) in shown


def test_the_command(command):
    code, out, _ = command("solve", "--deal", 1, "--optimal", "--json")
    assert (code, json.loads(out)["solvable"], len(json.loads(out)["moves"])) == (0, True, 43)
    assert json.loads(command("solve", "--deal", 352, "--json")[1])["solvable"] is False
    assert "Unsolvable" in command("solve", "--deal", 352)[1]
    counts = json.loads(command("solve", "--deals", "301-400", "--json")[1])
    assert (counts["deals"], counts["solvable"]) == (100, 98)
    assert "41.20 moves" in command("solve", "--deals", "1-5", "--optimal")[1]
