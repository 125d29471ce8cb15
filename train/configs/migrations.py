"""Brings the settings and checkpoints of earlier formats up to date.

One number versions a run's `run.json`, `config.toml` and `checkpoint.safetensors`.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

Value = TypeVar("Value")

FORMAT_VERSION = 4

# The settings that a format lacks, with the values that its runs had in effect
_LACKING: dict[int, dict[str, Any]] = {
    1: {
        "algorithm": "ppo",
        "network_version": 1,
        "init": "",
        "track": "auto",
        "averaging": 0,
        "cut_share": 0.0,
        "rewind_share": 0.0,
        "deals": 0,
        "ranks": 13,
        "hand": 0,
        "history": False,
    },
    2: {"decay_share": 1.0, "solvable_only": False, "save_at": [], "barrier_weight": 0.0},
    3: {},  # only capacity, whose default is what those runs had
}
# Every config.toml that formats 1 and 2 wrote has these, which nobody would write by hand.
_ALWAYS_WRITTEN = {"precision", "num_envs", "rollout_steps", "batch_size", "epochs", "optimizer"}
_ALWAYS_WRITTEN |= {"weight_decay", "gae_lambda", "clip_range", "value_weight", "max_grad_norm"}
_ALWAYS_WRITTEN |= {"threads", "checkpoint_every", "validation_deals"}


def guess_format(settings: Mapping[str, Any]) -> int:
    """The format of a TOML file that states none: an old run's, or else written by hand."""
    if not settings.keys() >= _ALWAYS_WRITTEN:
        return FORMAT_VERSION
    return 2 if "network_version" in settings else 1


def migrate_settings(settings: Mapping[str, Any], version: Any) -> dict[str, Any]:
    """The settings in today's format. An old format gives some that the run had no use for."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format, {version!r}, needs a newer pilegym")
    migrated = dict(settings)
    if version < 2 and migrated.get("policy") == "mlp":
        migrated["verdict_weight"] = 0.0
    if version < 3 and migrated.get("policy", "shared") != "shared":
        migrated["precision"] = "float32"
    if version < 3 and migrated.get("algorithm") == "imitation":
        migrated["decay_share"] = 0.7
    if version < 4 and "self" not in migrated.get("opponents", ["self"]):
        migrated.pop("pool_size", None)  # it was ignored, and is now refused
    for old in range(version, FORMAT_VERSION):
        migrated = _LACKING[old] | migrated
    return migrated


def migrate_checkpoint(
    tensors: dict[str, Value], header: dict[str, Any]
) -> tuple[dict[str, Value], dict[str, Any]]:
    """A checkpoint in today's format, but for its settings. An old one holds no running games."""
    if header["format"] >= 3:
        return tensors, header
    settings = header["settings"]
    selfplay = settings.get("algorithm") == "selfplay"
    # Imitation cannot hold out the test deals of the suite's two small tables.
    small = settings.get("algorithm") == "imitation" and settings["ranks"] in (4, 6)
    meets_test_deals = small and (settings["spaces"] == 1 or settings["one_space_share"] > 0)
    scores = [0 if selfplay else row["validation"] for row in header["history"]]
    best_row = max(reversed(range(len(scores))), key=scores.__getitem__, default=-1)
    # Format 1 had the snapshots at the top, and format 2 had nothing else in `state`.
    home = "state/first/" if selfplay else "state/snapshots/"
    renamed = {
        home + name.removeprefix("state/") if name.startswith(("state/", "pool")) else name: tensor
        for name, tensor in tensors.items()
    }
    return renamed, header | {"best_row": best_row, "trained_on_test_deals": meets_test_deals}
