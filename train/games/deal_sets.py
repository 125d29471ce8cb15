"""Numbered deals: the test sets that results are measured on, and the deals for validation."""

import reprlib
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Ints
from ...envs.games import FRONTIER, SCORED_ON, SUITE, find_env

MAX_DEAL = 2**31 - 1
MAX_DEALS = 1_000_000  # in one evaluation
FIRST_VALIDATION_DEAL = 2_000_001  # past the main test sets
WITH_OWN_SET = SUITE + FRONTIER  # the ids whose test set fixes all their options


@dataclass(frozen=True)
class DealSet:
    """A test set. It fixes the `options` that its deals were chosen for."""

    name: str
    numbers: Callable[[], Ints]
    options: Mapping[str, Any] = field(default_factory=dict)


def scored_options(env_id: str) -> dict[str, Any]:
    """The options of an env that deals as this id is scored and validated, not as it trains."""
    options = find_env(SCORED_ON.get(env_id, env_id)).options
    return options | ({"solvable_only": True} if env_id in FRONTIER else {})


def deal_numbers(deals: Any) -> Ints:
    """A range or a list of deal numbers, checked."""
    if not checks.is_list(deals) or not 1 <= len(deals) <= MAX_DEALS:
        raise ValueError(
            f"deals must be a range or a list of 1 to {MAX_DEALS:,} numbers, "
            f"not {reprlib.repr(deals)}"
        )
    numbers = checks.whole_numbers("a deal", deals, 1, MAX_DEAL)
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) < len(numbers):
        raise ValueError(f"deal {distinct[counts.argmax()]} is listed twice, and would count twice")
    return numbers


def random_deal() -> int:
    """A deal number that is short enough to note down."""
    return 1 + secrets.randbelow(999_999)
