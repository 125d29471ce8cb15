"""What a release promises, as data. `test_released.py` holds today's code against it.

Run this file as a script, with the release installed, to record what `samples/released/` lacks.
"""

import importlib
import inspect
import json

import gymnasium
import numpy as np
import typer
from support import SAMPLES, random_action

from pilegym import agents
from pilegym.cli import app

FOLDER = SAMPLES / "released"
IDS = {"pile-on": "PileOn-v0", "steal-the-pile": "StealThePile-v0"}
TABLES = {
    "pile-on": [{}, {"ranks": 5, "spaces": 3}],
    "steal-the-pile": [{}, {"players": 5}, {"players": 9}],
}
WITH_ALL = ["agents", "envs.steal_the_pile_v0", "envs.wrappers", "train"]
BY_PATH = [
    "train.census:census",
    "train.jobs:Workers",
    "train.policies:PileOnPolicy",
    "train.policies:StealThePilePolicy",
]


def find(path):
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def describe(thing):
    """The arguments of a function, or of a class and of the methods that we wrote for it."""
    if not callable(thing):
        return {}
    methods = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
    ours = {
        name: parameters(method)
        for name, method in methods
        if name[0] != "_" and (getattr(method, "__module__", "") or "").startswith("pilegym")
    }
    return {"": parameters(thing), **ours}


def ids():
    specs = gymnasium.registry.values()
    return {
        spec.id: [spec.entry_point, spec.vector_entry_point, spec.max_episode_steps, spec.kwargs]
        for spec in specs
        if str(spec.entry_point).startswith("pilegym")
    }


def flags():
    commands = typer.main.get_command(app).commands
    return {
        name: sorted(flag for each in command.params for flag in each.opts)
        for name, command in commands.items()
    }


def interface():
    modules = [importlib.import_module(f"pilegym.{name}") for name in WITH_ALL]
    paths = [f"{module.__name__}:{name}" for module in modules for name in module.__all__]
    paths += [f"pilegym.{path}" for path in BY_PATH]
    paths += sorted({path for spec in ids().values() for path in spec[:2]})
    return {"names": {path: describe(find(path)) for path in paths}, "ids": ids(), "flags": flags()}


def positions(game, options):
    """Observations and masks from all through a few games of random play."""
    env, random = gymnasium.make_vec(IDS[game], 2, **options), np.random.default_rng(0)
    observations, infos = env.reset(seed=0)
    seen = []
    for _ in range(20):
        seen.append((observations, infos["action_mask"]))
        actions = [random_action(mask, random) for mask in infos["action_mask"]]
        observations, *_, infos = env.step(np.array(actions))
    return [np.concatenate(part) for part in zip(*seen, strict=True)]


def network_outputs(game):
    """The features, logits and values of `ppo`, which has the game's first network."""
    import torch

    network = agents.load(game, "ppo").network
    encode = inspect.getmodule(type(network)).encode
    outputs = {}
    for index, options in enumerate(TABLES[game]):
        observations, _ = positions(game, options)
        with torch.no_grad():
            scores = network(observations)
        parts = encode(observations)._asdict()
        parts |= {name: getattr(scores, name).numpy() for name in ("logits", "actions", "values")}
        outputs |= {f"{index}/{name}": part for name, part in parts.items()}
    return outputs


def record_sb3_zip(game, policy):
    from sb3_contrib import MaskablePPO

    from pilegym.train import make_vec_env

    env, size = make_vec_env(IDS[game], 4), {"width": 8, "depth": 1}
    model = MaskablePPO(find(policy), env, n_steps=16, seed=0, policy_kwargs=size).learn(64)
    model.save(FOLDER / f"{game}.zip")
    observations, masks = positions(game, {})
    actions, _ = model.predict(observations, action_masks=masks, deterministic=True)
    (FOLDER / f"{game}-zip-actions.json").write_text(json.dumps(actions.tolist()) + "\n")


if __name__ == "__main__":
    if not (FOLDER / "interface.json").exists():
        (FOLDER / "interface.json").write_text(json.dumps(interface()) + "\n")
    for name, path in zip(IDS, BY_PATH[2:], strict=True):
        if not (FOLDER / f"{name}-v1.npz").exists():
            np.savez_compressed(FOLDER / f"{name}-v1.npz", **network_outputs(name))
        if not (FOLDER / f"{name}.zip").exists():
            record_sb3_zip(name, f"pilegym.{path}")
