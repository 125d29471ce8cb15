"""Draw the games' pictures in this folder anew: `python docs/images/remake.py`."""

from pathlib import Path

import gymnasium
from PIL import Image

from pilegym import agents
from pilegym.envs.core.arrays import Array


def pile_on(layout: str, env_id: str = "PileOn-v0") -> Array:
    env = gymnasium.make(env_id, layout=layout, render_mode="rgb_array")
    return after_moves(env, "pile-on", "solver", 15, options={"deal": 1})


def steal_the_pile() -> Array:
    env = gymnasium.make("StealThePile-v0", players=3, render_mode="rgb_array")
    return after_moves(env, "steal-the-pile", "counting", 5, seed=10, options={"seat": 0})


def after_moves(env: gymnasium.Env, game: str, player: str, moves: int, **reset: object) -> Array:
    agent = agents.load(game, player, seed=0)
    observation, info = env.reset(**reset)
    for _ in range(moves):
        observation, *_, info = env.step(agent.act(observation, info["action_mask"]))
    return env.render()


if __name__ == "__main__":
    pictures = {
        "pile-on": pile_on("fans"),
        "pile-on-columns": pile_on("columns"),
        "pile-on-large": pile_on("columns", "PileOn26x3-v0"),
        "steal-the-pile": steal_the_pile(),
    }
    for name, pixels in pictures.items():
        small = Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE)
        small.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
