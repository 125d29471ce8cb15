"""The solver against brute force and against published answers."""

import io
import itertools
import json
import signal
import threading
import zlib

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import final_infos

from pilegym import agents
from pilegym.agents.pile_on import solver
from pilegym.envs.pile_on import deals, digs, shortest
from pilegym.envs.pile_on import solver as plans
from pilegym.envs.pile_on.solvability import solvability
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


def scattered(ranks, spaces, capacity, seed):
    """Any position, not only a fresh deal."""
    slots = [*range(1, ranks + 1)] * capacity + [0] * capacity * spaces
    piles = np.random.default_rng(seed).permutation(slots).reshape(-1, capacity)
    return [pile[pile > 0].tolist() for pile in piles]


def among_finished_piles(piles, seed):
    """The same puzzle on a table of 64 ranks, whose states take several words."""
    rng, capacity = np.random.default_rng(seed), sum(pile.count(1) for pile in piles)
    piles = piles + [
        [rank] * capacity for rank in range(max(map(max, filter(None, piles))) + 1, 65)
    ]
    names = [0, *(rng.permutation(64) + 1).tolist()]
    return [[names[rank] for rank in piles[place]] for place in rng.permutation(len(piles))]


SMALL = [(2, 3, 4), (3, 1, 4), (3, 2, 4), (4, 1, 4), (5, 1, 4), (6, 1, 4), (2, 3, 2), (6, 1, 2)]
SMALL += [(3, 2, 3), (5, 1, 3), (2, 2, 5), (4, 1, 5), (3, 1, 6), (3, 1, 7), (2, 1, 8), (3, 1, 8)]


@settings(max_examples=120)
@given(size=st.sampled_from(SMALL), seed=st.integers(0))
def test_the_solver_agrees_with_brute_force(size, seed):
    piles = scattered(*size, seed)
    length = models.shortest_win(piles)
    some, best = agents.solve(piles), agents.solve(piles, optimal=True)
    wide = agents.solve(among_finished_piles(piles, seed), optimal=True)
    if length is None:
        assert (some, best, wide) == (None, None, None)
    else:
        assert_wins(piles, some)
        assert_wins(piles, best)
        assert len(best) == len(wide) == length


@given(st.integers(2, 13), st.integers(1, 3), st.integers(2, 8), st.integers(0))
def test_plans_win_on_any_table(ranks, spaces, capacity, seed):
    piles = scattered(ranks, spaces, capacity, seed)
    some, best = agents.solve(piles), agents.solve(piles, optimal=True)
    assert (some is None) == (best is None)
    if some is not None:
        assert_wins(piles, some)
        assert_wins(piles, best)
        assert len(best) <= len(some)


@pytest.mark.parametrize("table", [(16, 2, 5), (13, 2, 8), (64, 8, 2), (64, 8, 4), (64, 8, 8)])
def test_large_deals_are_won(table):
    piles = models.numbered_deal(2, *table)
    assert_wins(piles, agents.solve(piles))


def test_starting_again_in_another_order_changes_no_answer():
    """Only a table of over 52 cards has the restarts."""
    numbers = range(301, 901)
    wide = (among_finished_piles(models.numbered_deal(deal), deal) for deal in numbers)
    slots = (np.array([pile or [0] * 4 for pile in piles], np.int8) for piles in wide)
    labels, states = np.array(
        [digs.search(each, np.empty(39, np.int64), 10**6) for each in slots]
    ).T
    assert np.array_equal(labels, solvability(deals.numbered_games(numbers)))
    assert set(labels[states > 1000]) == {digs.WINNABLE, digs.UNWINNABLE}


def test_each_split_of_a_rank_among_piles_has_its_own_code():
    for cards in range(2, 9):
        sizes = itertools.chain(
            *(itertools.combinations_with_replacement(range(1, 9), n) for n in range(1, 9))
        )
        codes = [shortest._SPLIT_CODES[list(split)].sum() for split in sizes if sum(split) == cards]
        assert len(set(codes)) == len(codes)
        assert max(codes) < (16 if cards <= 4 else 64)


def test_an_undecided_game_is_never_called_unsolvable(command):
    piles = models.numbered_deal(1, 26, 3)
    for optimal in (False, True):
        with pytest.raises(ValueError, match=r"undecided.* 10 states"):
            agents.solve(piles, optimal, limit=10)
    assert agents.solve(models.numbered_deal(1), limit=1)  # one deck is always decided
    full, cut = (census(range(1, 31), 20, limit=limit) for limit in (None, 2000))
    assert full["undecided"] == 0 < cut["undecided"]
    assert set(cut["first_unsolvable"]) < set(full["first_unsolvable"])
    assert "3 are undecided" in command("solve", "--deals=1-3", "--ranks=20", "--limit=5")[1]


def test_the_plans_of_one_deck_stay_as_they_were_released():
    """The `solver` agent's moves and stored results rest on them."""
    boards = [models.numbered_deal(deal, 13, 2 + deal % 2) for deal in range(1, 41)]
    found = [agents.solve(piles, optimal) for piles in boards for optimal in (False, True)]
    assert zlib.crc32(str(found).encode()) == 3630658144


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


@pytest.mark.parametrize("mask", ["legal", "useful"])
@pytest.mark.parametrize("table", [{"ranks": 26, "spaces": 3}, {"capacity": 7}])
def test_the_solver_agent_wins_on_large_tables(table, mask):
    finals = final_infos(
        "pile-on", "solver", "PileOn-v0", 3, solvable_only=True, mask=mask, **table
    )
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
    assert f"{digs.LIMIT}, or {plans.LIMIT} for" in " ".join(command("solve", "--help")[1].split())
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
    monkeypatch.setattr(solver, "LIMIT", 3)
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
    deep = json.loads(command("solve", "--deal=1", "--ranks=16", "--capacity=5", "--json")[1])
    assert deep["piles"] == models.numbered_deal(1, 16, 2, 5)
    assert "41.20 moves" in command("solve", "--deals", "1-5", "--optimal")[1]
