"""The agents that come with Pile-On. A name never changes its play."""

from pathlib import Path

AGENTS = {
    "random": "..uniform:RandomAgent",
    "greedy": ".heuristics:GreedyAgent",
    "tips": ".heuristics:TipsAgent",
    "rollout": ".rollout:RolloutAgent",
    "beam": ".beam:BeamAgent",
    "solver": ".solver:SolverAgent",
    "ppo": Path(__file__).parent / "v1" / "ppo.safetensors",
    "ppo-reward": Path(__file__).parent / "v2" / "ppo-reward.safetensors",
    "student": Path(__file__).parent / "v2" / "student.safetensors",
}
