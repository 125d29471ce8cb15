"""What a run starts from: new weights or those of `init`, and the track that follows."""

from pathlib import Path
from typing import Any, NamedTuple

from ...agents.loading import RUN_WEIGHTS, shipped
from ...agents.neural import weights
from ...envs.games import find_game
from ..algorithms import ALGORITHMS
from ..config import TrainConfig
from ..tasks import find_task


class Start(NamedTuple):
    track: str
    tensors: weights.Tensors | None


def read_init(game: str, source: str) -> tuple[weights.Tensors, dict[str, Any]]:
    """The tensors and the header of a shipped name, a run or a file. A state dict has no header."""
    files = {k: v for k, v in shipped(find_game(game)).items() if isinstance(v, Path)}
    path = files.get(source) or Path(source).expanduser()
    found = [each for each in (path, *(path / name for name in RUN_WEIGHTS)) if each.is_file()]
    if not found:
        raise ValueError(
            f"init takes {', '.join([*files, 'a run with weights'])} or a weights file, "
            f"and {source!r} is none of them"
        )
    tensors, header = weights.unpack("weights", found[0], bare=True)
    if header.get("game", game) != game:
        raise ValueError(f"{source} holds weights for {header['game']}, not for {game}")
    return tensors, header


def inherited_settings(game: str, source: str, policy: str | None) -> dict[str, Any]:
    """The settings that build the network which `source` holds."""
    network = read_init(game, source)[1].get("network", {})
    if ":" in network.get("policy", "") and policy is None:
        raise ValueError(
            f"{source} holds the network {network['policy']!r}, whose import can run any code: "
            "name it as the policy if you know where it came from"
        )
    named = {key: network[key] for key in ("policy", "width", "depth") if key in network}
    return named | ({"network_version": network.get("version", 1)} if network else {})


def find_start(config: TrainConfig) -> Start:
    training = find_task(config.game).training()
    track, cause = ALGORITHMS[config.algorithm].track or training.track(config), "its settings"
    tensors = None
    if config.init:
        tensors, header = read_init(config.game, config.init)
        if (before := weights.track_of(header)) != "reward":
            track, cause = before, f"the weights of {config.init}"
    if config.track not in ("auto", track):
        raise ValueError(f"{cause} put this run on the track {track}, not {config.track}")
    return Start(track, tensors)
