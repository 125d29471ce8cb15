"""A run's flat settings: from a call or a TOML file into the groups of its game and algorithm."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from ...agents.extras import require_extra
from ...envs.core import checks
from ...envs.core.paths import user_path
from ...envs.games import FRONTIER, GAMES, SUITE, Preset, find_env
from ..io.files import decode_text
from .algorithms import Algorithm, all_algorithms, find_algorithms
from .migrations import FORMAT_VERSION, guess_format, migrate_settings
from .settings import EnvSettings, OptimizerSettings, RunSettings, SharedNetworkSettings, checked

CONFIGS = Path(__file__).parent
RECORD = "run.json"  # marks a run folder
ALIASES = {"ent_coef": "entropy_weight", "vf_coef": "value_weight"}
_LARGEST_FILE = 1_000_000

Fields = dict[str, dataclasses.Field[Any]]
Group = TypeVar("Group")


@dataclass(init=False)
class TrainConfig:
    """The checked settings of a run, each of which is an attribute. Make one with `make_config`.

    Args:
        game: A game's name, or any of its Gymnasium ids.
        values: Settings as a dict, which `settings` override.
        objects: The network class and the agents that the settings name, if they are at hand.
        trust: Allows opponents' files to be opened that can run any code.
        settings: Any that `pilegym train --help` lists. The others get their defaults.
    """

    game: str
    values: dict[str, Any]
    objects: dict[str, Any] = dataclasses.field(compare=False, repr=False)
    trust: bool = dataclasses.field(compare=False, repr=False)

    def __init__(
        self,
        game: str = "pile-on",
        *,
        values: Mapping[str, Any] | None = None,
        objects: Mapping[str, Any] | None = None,
        trust: bool = False,
        **settings: Any,
    ) -> None:
        self.env = env = find_env(game)
        self.game = env.game.name if env.id == env.game.env_id else env.id
        self.objects, self.trust = dict(objects or {}), trust
        known, given = all_settings(), {**(values or {}), **_by_field(settings, "the call")}
        given.pop("game", None)
        checks.known_keys("setting", given, [*known, *ALIASES])
        given = {name: self._as_text(known[name], value) for name, value in given.items()}
        self.learned_by, policy, track = _choose(env, given)
        groups = groups_of(self.learned_by, policy)
        fields = fields_of(*groups)
        for name in given.keys() - fields.keys():
            raise ValueError(f"{name} is a setting of {scope_of(name)} only")
        chosen = self.learned_by.defaults_for(policy, track) | env.options | given
        self.values = {
            name: checked(field, (chosen | {"track": track}).get(name, field.default))
            for name, field in fields.items()
        }
        self.run = _group(RunSettings, self.values)
        self.groups: tuple[Any, ...] = tuple(_group(group, self.values) for group in groups)

    def __getitem__(self, kind: type[Group]) -> Group:
        """One group of the settings, by its class."""
        return next(group for group in self.groups if isinstance(group, kind))

    def __getattr__(self, name: str) -> Any:
        for group in vars(self).get("groups", ()):
            if not name.startswith("_") and hasattr(group, ALIASES.get(name, name)):
                return getattr(group, ALIASES.get(name, name))
        raise AttributeError(f"this run has no setting {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if "groups" in vars(self):  # or the run would ignore a value that reads back as if set
            raise AttributeError(f"a config cannot be changed: use config.replace({name}=...)")
        super().__setattr__(name, value)

    def tables(self) -> list[dict[str, Any]]:
        """The env options of each table of the run: its id's, overridden by the settings."""
        return [self.env.options | table for table in self[EnvSettings].tables()]

    def replace(self, **settings: Any) -> "TrainConfig":
        """A copy in which these settings differ, and no others."""
        return dataclasses.replace(self, **settings)

    def settings(self) -> dict[str, Any]:
        """The settings of this run's game and algorithm, as JSON and TOML hold them."""
        values = {"game": self.game} | self.values
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def to_toml(self) -> str:
        """The settings as a file for `--config`."""
        return tomli_w.dumps({"format": FORMAT_VERSION} | self.settings())

    def with_objects(self) -> "TrainConfig":
        """A copy that holds all that it names, for a machine that lacks the files and modules."""
        from ...agents.loading import load
        from ...agents.networks import user_class

        loaded: dict[str, Any] = {
            name: load(self.env.game, name, trust=self.trust)
            for name in _names(self.values, "agent") - {"self", *self.objects}
        }
        if ":" in self.run.policy and self.run.policy not in self.objects:
            loaded[self.run.policy] = user_class(self.run.policy)
        return self.replace(objects=self.objects | loaded)

    def _as_text(self, field: dataclasses.Field[Any], value: Any) -> Any:
        """A class or an agent goes into `objects`, and the setting gets its name."""
        if not field.metadata["loads"] or isinstance(value, str | Path):
            return value
        if checks.is_list(value):
            return [self._as_text(field, each) for each in value]
        if field.metadata["loads"] == "network":
            if not isinstance(value, type):
                raise ValueError(f"{field.name} must be text or a class, not {value!r}")
            name = f"{value.__module__}:{value.__qualname__}"
        else:
            same = (name for name, each in self.objects.items() if each is value)
            name = next(same, f"<{type(value).__name__} {len(self.objects) + 1}>")
        self.objects[name] = value
        return name


def make_config(
    game: str, file: str | Path | None = None, *, trust: bool = False, **settings: Any
) -> TrainConfig:
    """The settings of a run: the defaults, overridden by a file, overridden by `settings`.

    Args:
        game: A game's name, or any of its Gymnasium ids.
        file: A TOML file of settings, or the name of a packaged one.
        trust: Allows a stored run's `config.toml` to name code, and opponents' files to run any.
        settings: Any that `pilegym train --help` lists. `ent_coef` is `entropy_weight` and
            `vf_coef` is `value_weight`. `policy` may be a class, and opponents may be objects.
    """
    env, given = find_env(game), _by_field(settings, "the call")
    if file is not None:
        stored = read_settings(file)
        if not trust and user_path(file).with_name(RECORD).exists():
            refuse_code({name: stored[name] for name in stored.keys() - given.keys()}, file)
        if given.get("policy", stored.get("policy", "shared")) != "shared":
            stored.pop("network_version", None)
        given = stored | given
    meant = given.pop("game", game)
    if meant != game and find_env(meant).id not in (env.id, env.game.env_id):
        raise ValueError(f"these settings are for {meant}, not for {game}")
    if given.get("init") and not given.keys() >= {"policy", "width", "depth", "network_version"}:
        given = _inherited(env, given) | given
    return TrainConfig(game, values=given, trust=trust)


def read_settings(file: str | Path) -> dict[str, Any]:
    """The settings in a TOML file, or in the packaged config of that name."""
    path = user_path(file)
    if not path.is_file() and (packaged := CONFIGS / f"{file}.toml").is_file():
        path = packaged
    with path.open("rb") as stream:
        data = stream.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise ValueError(f"{path} is no config: it is larger than {_LARGEST_FILE:,} bytes")
    try:
        table = _by_field(tomllib.loads(decode_text(data)), "it")
        return stored_settings(table, table.pop("format", guess_format(table)))
    except ValueError as error:
        cause = "is not valid TOML" if isinstance(error, tomllib.TOMLDecodeError) else "is refused"
        raise ValueError(f"{path} {cause}: {error}") from None


def stored_settings(settings: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Stored settings of any format, as this one has them."""
    migrated = migrate_settings(settings, version)
    if version >= 3:  # from then on, a run stores only the settings that it has
        return migrated
    algorithm, policy, _ = _choose(find_env(migrated.get("game", "pile-on")), migrated)
    unused = all_settings().keys() - fields_of(*groups_of(algorithm, policy)).keys()
    return {name: value for name, value in migrated.items() if name not in unused}


def code_in(settings: Mapping[str, Any]) -> list[str]:
    """The `module:name` values among the settings. An agent's path may begin with a drive."""
    agents = {name for name in _names(settings, "agent") if not re.match(r"\w:[/\\]", name)}
    return sorted(name for name in agents | _names(settings, "network") if ":" in name)


def refuse_code(settings: Mapping[str, Any], source: str | Path) -> None:
    """Refuse stored settings that name a module, since importing it can run any code."""
    if names := code_in(settings):
        raise ValueError(
            f"{source} names {names[0]!r}, whose import can run any code: "
            "pass --trust (or trust=True) if you know where it came from"
        )


def groups_of(algorithm: Algorithm, policy: str = "shared") -> list[type]:
    network = [SharedNetworkSettings] if policy == "shared" and algorithm.track != "raw" else []
    return [RunSettings, *network, OptimizerSettings, *algorithm.groups]


def fields_of(*groups: type) -> Fields:
    return {field.name: field for group in groups for field in dataclasses.fields(group)}


def all_settings() -> Fields:
    return fields_of(*(group for each in all_algorithms().values() for group in groups_of(each)))


def scope_of(name: str, only: str = "") -> str:
    """The runs that have a setting, in words; empty if all do. `only` is as in `all_algorithms`."""
    if name in fields_of(SharedNetworkSettings):
        return "the shared policy"
    labels = [k for k, v in all_algorithms(only).items() if name in fields_of(*groups_of(v))]
    return in_words(labels, only)


def in_words(labels: list[str], only: str = "") -> str:
    """Labels of algorithms, with a word such as "raw" for all that have it; empty for all."""
    words: list[str] = []
    left = labels
    for word in ("", *GAMES, "raw", "ppo", "pqn"):
        group = {label for label in all_algorithms(only) if word in label}
        if group <= set(labels) and group & set(left):
            words, left = [*words, word], [label for label in left if label not in group]
    return ", ".join(words + left)


def _group(kind: type[Group], values: Mapping[str, Any]) -> Group:
    fields = fields_of(kind).items()
    return kind(**{name: checked(field, values[name]) for name, field in fields if name in values})


def _usual_track(env: Preset, name: str, given: Mapping[str, Any]) -> str:
    """It is raw on the suites' ids, and wherever the game has no help to give."""
    if env.id in SUITE + FRONTIER:
        return "raw"
    named = {e.track == "raw": e for e in find_algorithms(env.game.name) if e.name == name}
    if len(named) < 2 or given.get("policy") == "shared":
        return "raw" if list(named) == [True] else "auto"
    tables = next(group for group in named[False].groups if issubclass(group, EnvSettings))
    return "auto" if _group(tables, env.options | dict(given)).has_help() else "raw"


def _choose(env: Preset, given: Mapping[str, Any]) -> tuple[Algorithm, str, str]:
    """The algorithm, the policy and the track, from which all other defaults follow."""
    fields, algorithms = fields_of(RunSettings), find_algorithms(env.game.name)
    name = checked(fields["algorithm"], given.get("algorithm", "ppo"))
    track = checked(fields["track"], given.get("track", _usual_track(env, name, given)))
    fitting = {each.name: each for each in algorithms if (each.track == "raw") == (track == "raw")}
    if name not in fitting:
        raise ValueError(
            f"on the track {track}, {env.id} is learned by {' or '.join(fitting) or 'nothing'}, "
            f"not by {name}"
        )
    usual = fitting[name].defaults.get("all", {}).get("policy", fields["policy"].default)
    policy = checked(fields["policy"], given.get("policy", usual))
    if (policy, track) == ("shared", "raw"):
        raise ValueError("the shared policy has engineered features: choose another track than raw")
    return fitting[name], policy, track


def _inherited(env: Preset, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that build the network whose weights `init` names."""
    require_extra("train", "starting from weights")
    from ...agents.loading import find_weights
    from ...agents.neural.weights import unpack

    source = checked(fields_of(RunSettings)["init"], given["init"])
    path = find_weights(env.game, source)
    network = unpack("weights", path, bare=True)[1].get("network", {})
    if ":" in network.get("policy", "") and "policy" not in given:
        raise ValueError(
            f"{source} holds the network {network['policy']!r}, whose import can run any code: "
            "name it as the policy if you know where it came from"
        )
    named = {key: network[key] for key in ("policy", "width", "depth") if key in network}
    shared = network.get("policy") == given.get("policy", "shared") == "shared"
    return named | ({"network_version": network.get("version", 1)} if shared else {})


def _names(settings: Mapping[str, Any], kind: str) -> set[str]:
    """The names of networks or of agents in these settings."""
    fields = [field for field in all_settings().values() if field.metadata["loads"] == kind]
    values = [checked(field, settings[field.name]) for field in fields if field.name in settings]
    return {name for value in values for name in ([value] if isinstance(value, str) else value)}


def _by_field(given: dict[str, Any], source: str) -> dict[str, Any]:
    names = [key.replace("-", "_") for key in given]
    settings = dict(zip(map(ALIASES.get, names, names), given.values(), strict=True))
    if len(settings) < len(given):
        raise ValueError(f"{source} gives a setting twice, under two of its names")
    return settings
