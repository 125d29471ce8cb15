"""The network that chooses digs: its moves against the plain model, and what its inputs ignore."""

import models
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import final_infos

from pilegym.agents.network_agent import NetworkAgent
from pilegym.agents.pile_on.v2.features import encode
from pilegym.agents.pile_on.v2.network import DigNetwork
from pilegym.envs.games import PILE_ON


def observed(*positions):
    return np.array(
        [[card for pile in piles for card in (pile + [0] * 4)[:4]] for piles in positions]
    )


def bases(piles):
    return [models.breaks([pile]) for pile in piles]


@st.composite
def positions(draw):
    piles = models.numbered_deal(draw(st.integers(1, 10**6)), draw(st.integers(2, 5)), 1)
    piles += [[]] * draw(st.integers(0, 1))
    for _ in range(draw(st.integers(0, 12))):
        if moves := models.legal_moves(piles):
            piles = models.moved(piles, draw(st.sampled_from(moves)))
    return piles


def offered(piles):
    useful = {models.action_of(piles, move): move for move in models.useful_moves(piles)}
    return [useful[action] for action in encode(observed(piles)).actions[0] if action]


def next_digs(piles):
    """The bases after each dig that moves which remove no break can lead to."""
    found, seen, waiting = set(), {str(piles)}, [piles]
    for position in waiting:
        for after in (models.moved(position, move) for move in models.useful_moves(position)):
            if bases(after) != bases(piles):
                found.add(tuple(bases(after)))
            elif str(after) not in seen:
                seen.add(str(after))
                waiting.append(after)
    return found


@given(positions())
def test_it_offers_a_useful_move_for_each_pile_that_can_be_dug(piles):
    while encode(observed(piles)).forced[0]:
        (move,) = offered(piles)
        assert bases(models.moved(piles, move)) == bases(piles)
        piles = models.moved(piles, move)
    dug = {np.flatnonzero(np.subtract(after, bases(piles)))[0] for after in next_digs(piles)}
    assert [source for source, _, _ in offered(piles)] == sorted(dug)
    assert bool(dug) != (models.is_won(piles) or models.is_lost(piles))


@given(positions())
def test_a_move_that_removes_no_break_changes_no_input(piles):
    after = [models.moved(piles, move) for move in models.legal_moves(piles)]
    features = encode(observed(piles, *(each for each in after if bases(each) == bases(piles))))
    for inputs in features[:3]:
        assert (inputs == inputs[0]).all()


@pytest.mark.parametrize(("ranks", "spaces"), [(2, 1), (6, 1), (13, 2), (13, 4)])
def test_even_untrained_it_never_goes_in_circles(ranks, spaces):
    torch.manual_seed(0)
    agent = NetworkAgent(PILE_ON, DigNetwork(8, 1), seed=0)
    finals = final_infos("pile-on", agent, "PileOn-v0", 100, ranks=ranks, spaces=spaces)
    assert not finals["truncated"].any()
    assert not finals["illegal"].any()
