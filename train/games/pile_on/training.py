"""The learners of Pile-On that get help from the solver, or from a curriculum."""

import functools

from ....envs.pile_on.table import Table
from ...configs.config import TrainConfig
from ...learning.model import Model, with_threads
from ...learning.ppo import PPO
from .curriculum import CurriculumEngine
from .labels import label_loss
from .settings import CurriculumSettings, LabelSettings

_POOL = 100_000_001  # the first deal of a training pool, past all test and validation deals


def helped_ppo(config: TrainConfig) -> PPO:
    """PPO on the useful mask, with a curriculum and the solver's labels."""
    curriculum, weight = config[CurriculumSettings], config[LabelSettings].verdict_weight
    options = config.tables()[0] | {"mask": "useful", "compact": False}
    helper = "the shared network" if config.run.policy == "shared" else "the curriculum"
    Table.of_options(options).require_classic(f"{helper}, unlike the track raw,")
    if curriculum.deals:
        options["deals"] = range(_POOL, _POOL + curriculum.deals)
    engine = CurriculumEngine(config.run.num_envs, curriculum, **with_threads(config, options))
    model = Model(config, options, useful_only=True, engine=engine)
    extra_loss = functools.partial(label_loss, weight) if weight else None
    retries = engine if curriculum.retry_share or curriculum.rewind_share else None
    return PPO(config, model, engine, extra_loss, curriculum=retries)
