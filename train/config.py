"""The settings of a training run. Each is a key in a TOML file and a flag of `pilegym train`."""

import dataclasses
import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from ..agents.extras import require_extra
from ..envs.core import checks
from ..envs.games import GAMES, PILE_ON, STEAL_THE_PILE, find_game
from .algorithms import ALGORITHMS, AlgorithmSettings
from .io.files import decode_text
from .settings import checked, setting

CONFIGS = Path(__file__).with_name("configs")
SELF = "self"  # the opponent that stands for past snapshots of the learner
_LARGEST_FILE = 1_000_000
_LARGEST_ROLLOUT = 2**24  # moves, each of which takes a kilobyte or so
_PILE_ON, _STEAL = (PILE_ON.name,), (STEAL_THE_PILE.name,)
_PPO = ("ppo",)
ALIASES = {"ent_coef": "entropy_weight", "vf_coef": "value_weight"}


@dataclass(frozen=True)
class TrainConfig(AlgorithmSettings):
    """Make one with `make_config`, which fills in the defaults of the game and the policy.

    The defaults here are what a stored run that lacks a setting gets.
    """

    game: str = setting(PILE_ON.name, "The game to learn.", choices=GAMES)
    seed: int = setting(0, "Decides the first weights, the deals and all sampling.", 0, 2**32 - 1)
    steps: int = setting(2_000_000, "Learn from this many moves, rounded up to whole rollouts.", 1)

    policy: str = setting(
        "shared", "Train our network (shared), a stock one (mlp) or your own (module:Class)."
    )
    width: int = setting(64, "A layer has this many units.", 8, 2048)
    depth: int = setting(3, "The network has this many hidden layers or rounds of messages.", 1, 32)
    device: str = setting("cpu", "Train on this torch device: cpu, cuda, cuda:1, mps or auto.")
    threads: int = setting(1, "Torch uses this many threads.", 1, 1024)
    precision: str = setting(
        "auto",
        "Our network multiplies in this precision; auto takes bfloat16 on a CPU that has it.",
        choices=("auto", "float32", "bfloat16"),
    )

    num_envs: int = setting(256, "Play this many games at once.", 1, 65_536)
    rollout_steps: int = setting(32, "Make this many moves in each game for an update.", 1, 65_536)
    batch_size: int = setting(512, "A minibatch has this many moves.", 2)
    epochs: int = setting(1, "Pass over each rollout this many times.", 1)
    optimizer: str = setting(
        "muon", "Use Muon on the matrices, or Adam on all weights.", choices=("muon", "adam")
    )
    learning_rate: float = setting(1e-2, "The rate falls linearly from this to zero.", 1e-9, 1)
    weight_decay: float = setting(0.02, "Weights decay by this times the learning rate.", 0, 1)
    gamma: float = setting(0.995, "Discount rewards by this for each step.", 0, 1)
    gae_lambda: float = setting(0.7, "Estimate advantages with this lambda.", 0, 1)
    clip_range: float = setting(0.2, "Clip PPO's probability ratio this far from 1.", 1e-9, 1e38)
    entropy_weight: float = setting(0.01, "Weigh the entropy bonus by this.")
    value_weight: float = setting(0.5, "Weigh the value loss by this.")
    max_grad_norm: float = setting(0.5, "Clip gradients to this norm.", 1e-9)

    checkpoint_every: int = setting(100_000, "Validate and save after this many steps.", 1)
    validation_deals: int = setting(1000, "Choose the best weights on this many deals.", 1, 10**6)

    ranks: int = setting(13, "Play with this many ranks.", 2, 13, games=_PILE_ON + _STEAL)
    spaces: int = setting(2, "Play with this many spaces.", 1, 4, games=_PILE_ON)
    progress_weight: float = setting(
        0.33, "Removing all breaks earns this, beside 1 for a win.", games=_PILE_ON, algorithms=_PPO
    )
    early_end_share: float = setting(
        0.6,
        "This share of games ends as soon as it is unwinnable or easy.",
        0,
        1,
        games=_PILE_ON,
        algorithms=_PPO,
    )
    retry_share: float = setting(
        0.0,
        "This share of lost games restarts just before the losing move.",
        0,
        1,
        games=_PILE_ON,
        algorithms=_PPO,
    )
    verdict_weight: float = setting(
        2.0, "Weigh the loss on the solver's verdict for each move by this.", games=_PILE_ON
    )

    players: tuple[int, ...] = setting(
        (2,), "Share the games among these table sizes. A size may repeat.", 2, 12, games=_STEAL
    )
    opponents: tuple[str, ...] = setting(
        (SELF, "counting"),
        "Each seat is drawn from these; self is a past snapshot.",
        games=_STEAL,
        algorithms=_PPO,
    )
    validation_opponent: str = setting(
        "counting", "This agent holds the other seats in validation.", games=_STEAL, algorithms=_PPO
    )
    pool_size: int = setting(
        16, "Keep this many snapshots for self-play.", 1, 1000, games=_STEAL, algorithms=_PPO
    )
    cards_weight: float = setting(
        1.0, "Weigh the reward for cards by this, beside 1 for a win.", games=_STEAL
    )

    algorithm: str = setting("ppo", "Learn with this algorithm.", choices=ALGORITHMS)
    network_version: int = setting(1, "Train this version of the shared network.", 1)
    init: str = setting("", "Start from the weights of this shipped agent, run or file.")
    track: str = setting(
        "auto",
        "Keep the run to this track; reward switches off all help from the solver.",
        choices=("auto", "reward", "taught"),
    )
    averaging: int = setting(0, "Validate and keep the mean of the weights over this many steps.")
    cut_share: float = setting(
        0.0,
        "This share of games is cut short once it looks easy.",
        0,
        1,
        games=_PILE_ON,
        algorithms=_PPO,
    )
    rewind_share: float = setting(
        0.0,
        "This share of lost games restarts at a random earlier dig.",
        0,
        1,
        games=_PILE_ON,
        algorithms=_PPO,
    )
    deals: int = setting(
        0,
        "Train on only this many deals; 0 takes fresh ones.",
        0,
        10**7,
        games=_PILE_ON,
        algorithms=_PPO,
    )
    hand: int = setting(0, "Deal hands of this size; 0 takes the usual one.", 0, 4, games=_STEAL)
    history: bool = setting(False, "Show the network all that its seat has seen.", games=_STEAL)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked(field, getattr(self, field.name)))
        if (only := ALGORITHMS[self.algorithm].game) not in (None, self.game):
            raise ValueError(f"the algorithm {self.algorithm} learns {only} only")
        if self.rollout_size < 2 or self.rollout_size % self.batch_size == 1:
            raise ValueError("batch_size leaves a minibatch of one move; change it or num_envs")
        if self.rollout_size > _LARGEST_ROLLOUT:
            raise ValueError(f"num_envs times rollout_steps must be at most {_LARGEST_ROLLOUT:,}")
        if ":" not in self.policy:
            checks.one_of("policy", self.policy, ("shared", "mlp", "module:Class"))
        if self.policy != "shared" and len(set(self.players)) > 1:
            raise ValueError(
                f"the {self.policy} policy fits one table size; give players a single number"
            )

    @property
    def ent_coef(self) -> float:
        return self.entropy_weight

    @property
    def vf_coef(self) -> float:
        return self.value_weight

    @property
    def rollout_size(self) -> int:
        return self.num_envs * self.rollout_steps

    @property
    def total_steps(self) -> int:
        return math.ceil(self.steps / self.rollout_size) * self.rollout_size

    def settings(self) -> dict[str, Any]:
        """The settings that apply to this run's game and algorithm, as JSON and TOML hold them."""
        names = sorted(SETTINGS, key=lambda name: SETTINGS[name].kw_only is True)
        values = {name: getattr(self, name) for name in names if not self._limited_to(name)}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def to_toml(self) -> str:
        """The settings as a file for `--config`."""
        return tomli_w.dumps(self.settings())

    def _limited_to(self, name: str) -> tuple[str, ...]:
        """The games or algorithms that have a setting, if this run's is not among them."""
        scopes = SETTINGS[name].metadata["scope"].items()
        return next((only for key, only in scopes if only and getattr(self, key) not in only), ())


SETTINGS = {field.name: field for field in dataclasses.fields(TrainConfig)}
_FIRST_SETTINGS = [n for n, f in SETTINGS.items() if not f.kw_only]
del _FIRST_SETTINGS[_FIRST_SETTINGS.index("algorithm") :]  # leaves those of format 1

# Today's defaults, where they depart from those above. A case is the words that must describe a
# run: its game, algorithm, policy or track. Any policy but ours counts as mlp. Later cases win.
DEFAULTS: dict[str, dict[str, Any]] = {
    STEAL_THE_PILE.name: {
        "depth": 2,
        "num_envs": 512,
        "batch_size": 1024,
        "precision": "float32",  # its layers are too small for bfloat16 to pay
        "gamma": 1.0,
        "gae_lambda": 0.5,
        "entropy_weight": 0.003,
        "checkpoint_every": 250_000,
    },
    "pile-on ppo shared": {
        "network_version": 2,
        "batch_size": 256,
        "verdict_weight": 4.0,
        "averaging": 30_000,
    },
    "steal-the-pile ppo shared": {"averaging": 100_000},
    "mlp": {
        "depth": 2,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "weight_decay": 0.0,
    },
    "pile-on mlp": {"verdict_weight": 0.0},
    "pile-on reward": {"verdict_weight": 0.0, "early_end_share": 0.0},
}


def make_config(game: str, file: str | Path | None = None, **settings: Any) -> TrainConfig:
    """The settings of a run: the defaults, overridden by a file, overridden by `settings`.

    Args:
        game: The game to learn.
        file: A TOML file of settings, or the name of a packaged one.
        settings: Fields of `TrainConfig`. `ent_coef` is `entropy_weight` and `vf_coef` is
            `value_weight`. `policy` may be a class.
    """
    game = find_game(game).name
    given = (read_settings(file) if file is not None else {}) | _by_field(settings, "the call")
    checks.known_keys("setting", given, [*SETTINGS, *ALIASES])
    if given.setdefault("game", game) != game:
        raise ValueError(f"these settings are for {given['game']}, not for {game}")
    if isinstance(kind := given.get("policy"), type):
        from ..agents.neural.registry import GIVEN_CLASSES

        given["policy"] = f"{kind.__module__}:{kind.__qualname__}"
        GIVEN_CLASSES[given["policy"]] = kind
    if given.get("init") and not given.keys() >= {"policy", "width", "depth", "network_version"}:
        require_extra("train", "starting from weights")
        from .runs.start import inherited_settings

        source = checked(SETTINGS["init"], given["init"])
        given = inherited_settings(game, source, given.get("policy")) | given
    first = {name for name in _FIRST_SETTINGS if not TrainConfig(game)._limited_to(name)}
    # A stored run has all of those, and lacks only what did not exist then.
    stored = given.keys() >= first - {"ranks"}
    config = TrainConfig(**({} if stored else _defaults(given)) | given)
    for name in given:
        if (only := config._limited_to(name)) and not (stored and name in first):
            raise ValueError(f"{name} is a setting of {' and '.join(only)} only")
    return config


def _defaults(given: dict[str, Any]) -> dict[str, Any]:
    algorithm = checked(SETTINGS["algorithm"], given.get("algorithm", "ppo"))
    policy = "shared" if given.get("policy", "shared") == "shared" else "mlp"
    words = (given["game"], algorithm, policy, given.get("track"))
    defaults: dict[str, Any] = {}
    for case, values in DEFAULTS.items():
        if all(word in words for word in case.split()):
            defaults |= values
    own = ALGORITHMS[algorithm].defaults
    return defaults | {k: v for k, v in own.items() if policy == "shared" or k not in defaults}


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
    return _by_field(table, str(path))


def _by_field(given: dict[str, Any], source: str) -> dict[str, Any]:
    names = [key.replace("-", "_") for key in given]
    settings = dict(zip(map(ALIASES.get, names, names), given.values(), strict=True))
    if len(settings) < len(given):
        raise ValueError(f"{source} gives a setting twice, under two of its names")
    return settings
