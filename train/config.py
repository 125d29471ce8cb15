"""The settings of a training run. Each is a key in a TOML file and a flag of `pilegym train`."""

import dataclasses
import json
import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..envs.core import checks
from ..envs.games import GAMES, PILE_ON, STEAL_THE_PILE, find_game
from .io.files import decode_text

CONFIGS = Path(__file__).with_name("configs")
SELF = "self"  # the opponent that stands for past snapshots of the learner
_LARGEST_FILE = 1_000_000


def _setting(
    default: Any,
    meaning: str,
    low: float = 0,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    game: str | None = None,
) -> Any:
    facts = {"help": meaning, "low": low, "high": high, "choices": choices, "game": game}
    return dataclasses.field(default=default, metadata=facts)


_PILE_ON, _STEAL = PILE_ON.name, STEAL_THE_PILE.name


@dataclass(frozen=True)
class TrainConfig:
    """Make one with `make_config`, which fills in the defaults of the game and the policy."""

    game: str = _setting(_PILE_ON, "The game to learn.", choices=tuple(GAMES))
    seed: int = _setting(0, "Decides the first weights, the deals and all sampling.", 0, 2**32 - 1)
    steps: int = _setting(2_000_000, "Moves to learn from, rounded up to whole rollouts.", 1)

    policy: str = _setting(
        "shared", "Our weight-sharing network, or SB3's stock one.", choices=("shared", "mlp")
    )
    width: int = _setting(64, "Units in a layer.", 8, 2048)
    depth: int = _setting(3, "Rounds of messages for Pile-On, otherwise hidden layers.", 1, 32)
    device: str = _setting("cpu", "The torch device: cpu, cuda, cuda:1, mps or auto.")
    threads: int = _setting(1, "Torch's threads.", 1, 1024)
    precision: str = _setting(
        "auto",
        "Of our network's matrix products; auto takes bfloat16 on a CPU that has it.",
        choices=("auto", "float32", "bfloat16"),
    )

    num_envs: int = _setting(256, "Games played at once.", 1, 65_536)
    rollout_steps: int = _setting(32, "Moves in each game between updates.", 1, 65_536)
    batch_size: int = _setting(512, "Moves in a minibatch.", 2)
    epochs: int = _setting(1, "Passes over each rollout.", 1)
    optimizer: str = _setting("muon", "Muon on matrices, or Adam on all.", choices=("muon", "adam"))
    learning_rate: float = _setting(1e-2, "At the start. It falls linearly to zero.", 1e-9, 1)
    weight_decay: float = _setting(0.02, "Decoupled weight decay.", 0, 1)
    gamma: float = _setting(0.995, "The discount.", 0, 1)
    gae_lambda: float = _setting(0.7, "Lambda of the advantage estimate.", 0, 1)
    clip_range: float = _setting(0.2, "PPO's clipping of the probability ratio.", 1e-9)
    entropy_weight: float = _setting(0.01, "Of the entropy bonus.")
    value_weight: float = _setting(0.5, "Of the value loss.")
    max_grad_norm: float = _setting(0.5, "Gradients are clipped to this norm.", 1e-9)

    checkpoint_every: int = _setting(100_000, "Steps between validations and checkpoints.", 1)
    validation_deals: int = _setting(1000, "Deals that choose the best weights.", 1, 1_000_000)

    ranks: int = _setting(13, "The env's option.", 2, 13, game=_PILE_ON)
    spaces: int = _setting(2, "The env's option.", 1, 4, game=_PILE_ON)
    progress_weight: float = _setting(
        0.33, "Reward for removing all breaks, beside 1 for a win.", game=_PILE_ON
    )
    early_end_share: float = _setting(
        0.6, "Of games that end as soon as they are unwinnable or easy.", 0, 1, game=_PILE_ON
    )
    retry_share: float = _setting(
        0.0, "Of lost games that restart shortly before the losing move.", 0, 1, game=_PILE_ON
    )
    verdict_weight: float = _setting(
        2.0, "Of the extra loss on the solver's verdict for each move.", game=_PILE_ON
    )

    players: tuple[int, ...] = _setting(
        (2,), "Table sizes, shared out evenly. Repeat one to favour it.", 2, 12, game=_STEAL
    )
    opponents: tuple[str, ...] = _setting(
        (SELF, "counting"), "Each seat is drawn from these; self is a past snapshot.", game=_STEAL
    )
    validation_opponent: str = _setting("counting", "Holds the other seats there.", game=_STEAL)
    pool_size: int = _setting(16, "Snapshots kept for self-play.", 1, 1000, game=_STEAL)
    cards_weight: float = _setting(
        1.0, "Of the reward for cards, beside 1 for the reward for a win.", game=_STEAL
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        if self.rollout_size < 2 or self.rollout_size % self.batch_size == 1:
            raise ValueError("batch_size leaves a minibatch of one move; change it or num_envs")
        if self.policy == "mlp" and len(set(self.players)) > 1:
            raise ValueError("the mlp policy fits one table size; give players a single number")

    @property
    def rollout_size(self) -> int:
        return self.num_envs * self.rollout_steps

    @property
    def total_steps(self) -> int:
        return math.ceil(self.steps / self.rollout_size) * self.rollout_size

    def settings(self) -> dict[str, Any]:
        """The settings that apply to this run's game, as JSON and TOML hold them."""
        names = [
            f.name for f in dataclasses.fields(self) if f.metadata["game"] in (None, self.game)
        ]
        values = {name: getattr(self, name) for name in names}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def to_toml(self) -> str:
        lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in self.settings().items())
        return "".join(lines)


SETTINGS = {field.name: field for field in dataclasses.fields(TrainConfig)}

# Where a game or a policy departs from the defaults above
DEFAULTS: dict[str, dict[str, Any]] = {
    _STEAL: {
        "depth": 2,
        "num_envs": 512,
        "batch_size": 1024,
        "precision": "float32",  # its layers are too small for bfloat16 to pay
        "gamma": 1.0,
        "gae_lambda": 0.5,
        "entropy_weight": 0.003,
        "checkpoint_every": 250_000,
    },
    "mlp": {
        "depth": 2,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "weight_decay": 0.0,
        "verdict_weight": 0.0,
    },
}


def make_config(game: str, file: str | Path | None = None, **settings: Any) -> TrainConfig:
    """Defaults, overridden by a TOML file, overridden by `settings`."""
    game = find_game(game).name
    given = (read_settings(file) if file is not None else {}) | settings
    checks.known_keys("setting", given, SETTINGS)
    if given.get("game", game) != game:
        raise ValueError(f"these settings are for {given['game']}, not for {game}")
    for name in given:
        if SETTINGS[name].metadata["game"] not in (None, game):
            raise ValueError(f"{name} is a setting of {SETTINGS[name].metadata['game']} only")
    by_policy = DEFAULTS["mlp"] if given.get("policy") == "mlp" else {}
    given["game"] = game
    return TrainConfig(**DEFAULTS.get(game, {}) | by_policy | given)


def read_settings(file: str | Path) -> dict[str, Any]:
    """The settings in a TOML file, or in the packaged config of that name."""
    path = Path(file)
    if not path.is_file() and (packaged := CONFIGS / f"{file}.toml").is_file():
        path = packaged
    with path.open("rb") as stream:
        data = stream.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise ValueError(f"{path} is no config: it is larger than {_LARGEST_FILE:,} bytes")
    try:
        table = tomllib.loads(decode_text(data))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    if len(settings) < len(table):
        raise ValueError(f"{path} gives a setting twice, once with - and once with _")
    return settings


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if field.type not in (tuple[int, ...], tuple[str, ...]):
        return _checked_value(field, field.type, value)
    values = list(value) if checks.is_list(value) else [value]
    if not values:
        raise ValueError(f"{field.name} must not be empty")
    kind = int if field.type == tuple[int, ...] else str
    return tuple(_checked_value(field, kind, each) for each in values)


def _checked_value(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    name, low, high = field.name, field.metadata["low"], field.metadata["high"]
    if field.metadata["choices"]:
        return checks.one_of(name, value, field.metadata["choices"])
    if kind is str:
        if not isinstance(value, str | Path):
            raise ValueError(f"{name} must be text, not {value!r}")
        return str(value)
    if kind is int:
        whole = isinstance(value, float) and value.is_integer()  # as in steps = 1e6
        return checks.whole_number(name, int(value) if whole else value, low, high)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= (high or math.inf)):
        bounds = f"from {low} to {high}" if high else f"of at least {low}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}")
    return float(value)
