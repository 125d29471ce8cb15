"""The agents that come with Steal the Pile. A name never changes its play."""

from pathlib import Path

AGENTS = {
    "random": "..uniform:RandomAgent",
    "greedy": ".heuristics:GreedyAgent",
    "counting": ".heuristics:CountingAgent",
    "ismcts": ".search:SearchAgent",
    "ppo": Path(__file__).parent / "v1" / "ppo.safetensors",
    "selfplay": Path(__file__).parent / "v2" / "selfplay.safetensors",
}
