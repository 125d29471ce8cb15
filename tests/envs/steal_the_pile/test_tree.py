"""The game tree, with chance as choices of cards."""

import numpy as np
import pytest
from hypothesis import given, settings
from tables import TINY, dealt_model, decoded, seeds, tables

from pilegym.envs.steal_the_pile.options import Table
from pilegym.envs.steal_the_pile.simulator import CHANCE, END, GameTree


@settings(max_examples=15)
@given(table=tables(), seed=seeds)
def test_a_walk_down_the_tree_is_the_models_game(table, seed):
    random, tree = np.random.default_rng(seed), GameTree(Table.of(table))
    deck, model = dealt_model(table, random)
    node = tree.root()
    while (actor := tree.actors(node)[0]) != END:
        if actor == CHANCE:
            choice = deck[0] - 1
            assert tree.chance_probabilities(node)[0, choice] == deck.count(deck[0]) / len(deck)
            del deck[0]
        else:
            observations, masks = tree.observe(node, model.turn)
            assert decoded(observations[0]) == model.view(actor, history=True)
            model.play(choice := random.choice(np.flatnonzero(masks)))
        node = tree.children(node, [0], [choice])
    shares = tree.win_shares(node)[0]
    assert (len(shares) * shares - 1) / (len(shares) - 1) == pytest.approx(model.rewards("win"))


def test_the_tiny_game_has_7434_plays():
    tree = GameTree(Table.of(TINY))
    nodes = tree.root()
    while (actor := tree.actors(nodes)[0]) != END:
        options = (
            tree.chance_probabilities(nodes) if actor == CHANCE else tree.observe(nodes, actor)[1]
        )
        nodes = tree.children(nodes, *np.nonzero(options))
        seen = np.hstack([tree.observe(nodes, seat)[0] for seat in (0, 1)])
        nodes = nodes[list({row.tobytes(): index for index, row in enumerate(seen)}.values())]
    assert len(nodes) == 7434


def test_an_impossible_choice_is_refused():
    tree = GameTree(Table.of(TINY))
    node = tree.root()
    for _ in range(4):
        node = tree.children(node, [0], [0])
    for choice in (-1, 0, 3):  # the Aces are gone
        with pytest.raises(ValueError, match="not possible"):
            tree.children(node, [0], [choice])
