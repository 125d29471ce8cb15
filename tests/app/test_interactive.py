"""The agents that a person meets at the terminal, and play through a game's text alone."""

import itertools

import pytest
from tables import TINY, decoded

from pilegym import agents
from pilegym.envs.pile_on.deals import numbered_deal
from pilegym.terminal import prompt
from pilegym.terminal.interactive import InteractiveGame, play_as_text
from pilegym.terminal.registry import play
from pilegym.train.games.registry import find_setup


@pytest.fixture(autouse=True)
def _try_every_move(monkeypatch):
    typed = [[rank, *place] for rank in "ka23456789tjq" for place in ([], ["open"], ["own"])]
    monkeypatch.setattr(prompt, "typed_words", lambda: itertools.cycle(typed))


def test_a_small_game_is_played_to_its_end(capsys):
    opponent = agents.load("steal-the-pile", "counting", seed=0)
    play(
        InteractiveGame(find_setup("steal-the-pile", TINY), {"deal": 1}, [("it", opponent)], 0, [])
    )
    shown = "".join(capsys.readouterr())
    assert "You hold no King" in shown
    assert "Move 8" in shown


@pytest.mark.parametrize("history", [False, True])
def test_each_seat_has_its_own_memory_and_the_envs_form(history):
    turns = []

    class Counter:
        def reset(self):
            self.count = 0

        def act(self, observation, mask):
            assert ("move_ranks" in decoded(observation)) == history
            self.count += 1
            turns.append(self.count)
            return int(mask.argmax())

    opponents = [("mine", agents.load("steal-the-pile", Counter()))]
    setup = find_setup("steal-the-pile", {"players": 3, "history": history})
    play(InteractiveGame(setup, {"deal": 1}, opponents * 2, 0, []))
    assert sorted(turns) == sorted([*range(1, 17)] * 2)


def test_any_game_with_text_can_be_played(monkeypatch, capsys):
    plan = agents.solve(numbered_deal(2, ranks=3))
    lines = ["what", *("from {} to {} ({} cards)".format(*move) for move in plan)]
    monkeypatch.setattr(prompt, "typed_lines", lambda: iter(lines))
    play_as_text(InteractiveGame(find_setup("pile-on", {"ranks": 3}), {"deal": 2}, [], 0, []))
    shown = capsys.readouterr().out
    assert shown.count("is none of the legal moves") == 1
    assert shown.endswith("Your score is 1.\n")
