"""The ways to learn Pile-On. Torch and the kernels load only when a learner is built."""

import functools
from typing import TYPE_CHECKING

from ...learning.algorithms import Algorithm
from ...learning.settings import PPOSettings, Settings
from .settings import (
    IMITATION_DEFAULTS,
    PPO_DEFAULTS,
    CurriculumSettings,
    DealSettings,
    ImitationSettings,
    LabelSettings,
    TableSettings,
)

if TYPE_CHECKING:
    from ...learning.learner import Learner

_POOL = 100_000_001  # the first deal of a training pool, past all test and validation deals
_BASELINES = ("greedy", "tips")


def _ppo(settings: Settings) -> "Learner":
    """PPO on the useful mask, with a curriculum and the solver's labels."""
    from ...learning.model import Model
    from ...learning.ppo import PPO
    from .curriculum import CurriculumEngine
    from .labels import label_loss

    curriculum, weight = settings[CurriculumSettings], settings[LabelSettings].verdict_weight
    options = settings.tables()[0] | {"mask": "useful", "compact": False}
    if curriculum.deals:
        options["deals"] = range(_POOL, _POOL + curriculum.deals)
    model = Model(settings, options, useful_only=True)
    engine = CurriculumEngine(settings.run.num_envs, curriculum, **options)
    extra_loss = functools.partial(label_loss, weight) if weight else None
    retries = engine if curriculum.retry_share or curriculum.rewind_share else None
    return PPO(settings, model, engine, curriculum=retries, extra_loss=extra_loss)


def _ppo_track(settings: Settings) -> str:
    curriculum, labels = settings[CurriculumSettings], settings[LabelSettings]
    solver = curriculum.early_end_share or curriculum.retry_share or labels.verdict_weight
    return "taught" if solver else "reward"


def _imitation(settings: Settings) -> "Learner":
    from ...learning.model import Model
    from .imitation import Imitation

    options = settings.tables()[0] | {"compact": False}
    return Imitation(settings, Model(settings, options, useful_only=True))


ALGORITHMS = (
    Algorithm(groups=(PPOSettings, DealSettings), baselines=_BASELINES),
    Algorithm(
        "ppo",
        _ppo,
        (PPOSettings, DealSettings, CurriculumSettings, LabelSettings),
        PPO_DEFAULTS,
        _ppo_track,
        _BASELINES,
    ),
    Algorithm(
        "imitation",
        _imitation,
        (TableSettings, LabelSettings, ImitationSettings),
        IMITATION_DEFAULTS,
        "taught",
        _BASELINES,
    ),
)
