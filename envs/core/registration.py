"""What our Gymnasium ids need beyond `gymnasium.register`."""

from typing import Any

import gymnasium
from gymnasium.envs.registration import WrapperSpec


class DefaultLimit(int):
    """A step limit that the user did not give. An env puts that of its own table in its place."""


class AfterMake(tuple[WrapperSpec, ...]):
    """An id's `additional_wrappers`: none, but `gymnasium.make` ends with a call of `introduce`.

    Gymnasium has no link from an env to its wrappers, and only this hook sees them. `make` reads it
    as a slice, while `make_vec` and a stored spec must find it empty.
    """

    def __getitem__(self, index: Any) -> Any:
        return (WrapperSpec("introduce", f"{__name__}:introduce", {}),)[index]


def introduce(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """Tell an env of ours the wrappers around it. It adds none."""
    wrappers, inner = [], env
    while isinstance(inner, gymnasium.Wrapper):
        wrappers.append(inner)
        inner = inner.env
    inner.adopt_wrappers(wrappers)  # type: ignore[attr-defined]
    return env
