"""High Card, a toy game that follows "Adding a game" in docs/code.md: pick the highest of four."""

import gymnasium

from pilegym.envs.games import Game, register_game

HIGH_CARD = Game("high-card", "HighCard-v0", ("render_mode",), package=__name__)

register_game(HIGH_CARD)
gymnasium.register(
    HIGH_CARD.env_id,
    entry_point="toy_game.engine:make_env",
    vector_entry_point="toy_game.engine:make_vector_env",
)
