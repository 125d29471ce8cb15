"""The network of a run, with its optimiser and the running mean of its weights."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from ...agents.network_agent import NetworkAgent
from ...agents.networks import build_agent, build_network, user_class
from ...agents.neural.base import RULED_OUT, Network, Scores
from ...agents.neural.custom import CustomNetwork, describe_spaces
from ...agents.neural.mlp import MlpNetwork
from ...agents.neural.weights import Tensors, flat, load_tensors, nested, tensors_of
from ...envs.core.arrays import Array
from ...envs.core.engine import Engine
from ...envs.core.vector import BatchEnv
from ...envs.kernels.threads import MAX_THREADS
from ..configs.config import TrainConfig
from ..configs.settings import OptimizerSettings, SharedNetworkSettings
from .graphs import Graphs, wanted
from .muon import MuonWithAdam

_TRIAL_GAMES = 3


def with_threads(config: TrainConfig, options: Mapping[str, Any]) -> dict[str, Any]:
    """The env options with the run's threads, if its game can step and deal on several."""
    threads = {"threads": min(config.run.threads, MAX_THREADS)}
    return {**options, **(threads if "threads" in config.env.game.options else {})}


def make_engine(config: TrainConfig, games: int, options: Mapping[str, Any]) -> Engine:
    """The engine of the native batch of the run's id."""
    batch = gymnasium.make_vec(config.env.id, games, **with_threads(config, options))
    assert isinstance(batch, BatchEnv)
    return batch.engine


class Model:
    """Builds the run's policy for the env with these options, and tries it before any training.

    Args:
        options: The env options. A network that needs another observation format is refused.
        useful_only: Whether training masks leave legal moves out, as play must then do too.
        any_form: Lets such a network through, for a learner that then shows it `self.form`.
        engine: One with these options, if there is one already. Only its spaces are read.
    """

    def __init__(
        self,
        config: TrainConfig,
        options: Mapping[str, Any],
        useful_only: bool = False,
        any_form: bool = False,
        engine: Engine | None = None,
    ) -> None:
        run, optim = config.run, config[OptimizerSettings]
        self.game, self.device = config.env.game, find_device(run.device)
        self._bfloat16 = run.precision == "bfloat16" or (
            run.precision == "auto" and _has_bfloat16(self.device)
        )
        self._class = None
        if ":" in run.policy:
            self._class = config.objects.get(run.policy) or user_class(run.policy)
        if engine is None or self._class:
            engine = make_engine(config, _TRIAL_GAMES, options)
        form = next((each for each in self.game.forms if options.get(each)), "plain")
        # All that a weights file needs to build the network again
        self.description: dict[str, Any] = {"policy": run.policy, "seed": run.seed}
        self.description |= {"width": run.width, "depth": run.depth}
        if run.policy == "shared":
            self.description["version"] = config[SharedNetworkSettings].network_version
        else:
            self.description["useful_only"] = useful_only
            if not (self._class and issubclass(self._class, Network)):
                actions = spaces.Discrete(engine.num_actions)
                self.description |= describe_spaces(engine.observation_space, actions)
                self.description["form"] = form
        torch.default_generator.manual_seed(run.seed)  # as it is when the weights are loaded
        self.network = build_network(self.game, self.description, self._class).to(self.device)
        self.form = self.description.get("form", self.network.form)
        if self.form != form and not any_form:
            raise ValueError(
                f"this network needs observations in the {self.form} form, "
                f"but these settings give the {form} form"
            )
        if run.track == "raw" and (self.network.handmade_inputs or self.network.useful_only):
            raise ValueError(f"{run.policy} has engineered features: choose another track than raw")
        if self._class:
            self._try_out(self.game.to_form(*engine.reset(seed=0)[:2], self.form)[0])
        # The running mean of the weights is less noisy than the last ones, and plays better.
        self.averaged = copy.deepcopy(self.network) if optim.averaging else self.network
        # Listed once, since walking the modules at each optimiser step is slow.
        self.parameters: list[Tensor] = list(self.network.parameters())
        self._means: list[Tensor] = list(self.averaged.parameters())
        self._has_buffers = any(True for _ in self.network.buffers())
        on_cuda = self.device.type == "cuda"
        self.graphs = Graphs(self._changing_tensors, on_cuda and wanted(run.policy, self._class))
        kind = MuonWithAdam if optim.optimizer == "muon" else torch.optim.AdamW
        adam: dict[str, Any] = {"eps": 1e-5, "fused": True, "capturable": on_cuda}
        self.optimizer: torch.optim.Optimizer = kind(
            self.parameters, optim.learning_rate, weight_decay=optim.weight_decay, **adam
        )
        for group in self.optimizer.param_groups:  # so that a graph follows the schedule
            group["lr"] = torch.tensor(optim.learning_rate, device=self.device)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def __call__(self, observations: Tensor) -> Scores:
        """A forward pass, in float32 whatever the precision inside."""
        # Cached casts of the weights would go stale in a graph.
        with torch.autocast(self.device.type, torch.bfloat16, self._bfloat16, cache_enabled=False):
            if isinstance(self.network, CustomNetwork | MlpNetwork):
                scores = self.network.score(observations)
            else:  # it computes its inputs on the host, and a user's may do that in place
                scores = self.network(observations.to("cpu", copy=bool(self._class)).numpy())
        solvability = None if scores.verdicts is None else scores.verdicts.float()
        return Scores(scores.logits.float(), scores.actions, scores.values.float(), solvability)

    def legal(self, scores: Scores, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits with the illegal moves ruled out, and the action of each column.

        Few moves are legal, so on the CPU only those get a column. A GPU needs fixed shapes.
        """
        if not (masks.is_cpu and self.network.scores_all_actions):
            return scores.masked(masks), scores.actions
        games, actions = np.divmod(np.flatnonzero(masks.numpy().view(bool)), masks.shape[1])
        counts = np.bincount(games, minlength=len(masks))
        filled = np.arange(counts.max(initial=1)) < counts[:, None]
        columns = np.zeros(filled.shape, np.int64)
        columns[filled] = actions
        legal, padding = torch.from_numpy(columns), torch.from_numpy(~filled)
        return scores.logits.gather(1, legal).masked_fill(padding, RULED_OUT), legal

    def _changing_tensors(self) -> Tensors:
        moments = flat(self.optimizer.state_dict()["state"])
        return dict(self.network.named_parameters()) | dict(self.network.named_buffers()) | moments

    @torch.no_grad()
    def average(self, share: float) -> None:
        """Move the running mean this share of the way to the latest weights."""
        torch._foreach_lerp_(self._means, self.parameters, share)
        if self._has_buffers:
            for kept, latest in zip(self.averaged.buffers(), self.network.buffers(), strict=True):
                kept.copy_(latest)

    def weights(self) -> Tensors:
        """The weights that are validated and published."""
        return tensors_of(self.averaged)

    def agent(self, weights: Tensors, deterministic: bool | None = None) -> NetworkAgent:
        return build_agent(self.game, weights, self.description, None, deterministic, self._class)

    def state(self) -> dict[str, Tensors]:
        moments = self.optimizer.state_dict()["state"]
        return {
            "latest": self.weights(),
            "unaveraged": {} if self.averaged is self.network else tensors_of(self.network),
            "optimizer": {name: each.cpu().clone() for name, each in flat(moments).items()},
        }

    def load_state(self, state: Mapping[str, Tensors]) -> None:
        """Take back what `state` gave. `latest` alone will do, even a user's own state dict."""
        for network, key in ((self.averaged, "latest"), (self.network, "unaveraged")):
            tensors = state.get(key) or state["latest"]
            whole = tensors.keys() >= network.state_dict().keys()
            load_tensors(network if whole else getattr(network, "module", network), tensors)
        moments = nested(copy.deepcopy(state.get("optimizer", {})))
        by_index = {int(index): part for index, part in moments.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": by_index})
        # Fused Adam walks through memory, so each moment must be laid out as its weight is.
        for weight, state_of in self.optimizer.state.items():
            for name in state_of.keys() - {"step"}:
                state_of[name] = torch.empty_like(weight).copy_(state_of[name])

    @torch.no_grad()
    def _try_out(self, observations: Array) -> None:
        """Find a network's faults before a file is written. It also gives lazy layers a shape."""
        name = self.description["policy"]

        def logits(network: Network, games: int) -> torch.Tensor:
            try:
                with torch.random.fork_rng(devices=[]):  # the same noise in each pass, if any
                    scores: Scores = network.eval()(observations[:games].copy())
            except Exception as error:
                raise ValueError(
                    f"{name} fails on a batch of {games}: {type(error).__name__}: {error}"
                ) from error
            return scores.logits.cpu()

        for games in (_TRIAL_GAMES, 1):
            logits(self.network, games)
        here = copy.deepcopy(self.network).cpu()
        reloaded = self.agent(tensors_of(here)).network
        if not logits(here, _TRIAL_GAMES).allclose(logits(reloaded, _TRIAL_GAMES), equal_nan=True):
            raise ValueError(
                f"{name} plays otherwise once it is built anew from its weights: "
                "make each tensor that it draws at random a parameter or a buffer"
            )


def _has_bfloat16(device: torch.device) -> bool:
    """Without its own instructions bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.cpu()
    except Exception as error:  # torch raises several kinds
        cause = str(error).splitlines()[0]
        raise ValueError(f"device {name!r} is not available, so pass another: {cause}") from None
    return probe.device
