"""The agents that a person meets at the terminal."""

import itertools

import pytest
from tables import TINY, decoded

from pilegym import agents
from pilegym.terminal import prompt
from pilegym.terminal.steal_the_pile import StealThePileSitting


@pytest.fixture(autouse=True)
def _try_every_move(monkeypatch):
    typed = [[rank, *place] for rank in "ka23456789tjq" for place in ([], ["open"], ["own"])]
    monkeypatch.setattr(prompt, "typed_lines", lambda: itertools.cycle(typed))


def test_a_small_game_is_played_to_its_end(capsys):
    opponent = agents.load("steal-the-pile", "counting", seed=0)
    StealThePileSitting(1, [("counting", opponent)], 0, 0, **TINY).run()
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
    StealThePileSitting(1, opponents, 0, 0, players=3, history=history).run()
    assert sorted(turns) == sorted([*range(1, 17)] * 2)
