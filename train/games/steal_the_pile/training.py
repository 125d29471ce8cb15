"""Learning Steal the Pile in one seat, against opponents and the learner's own snapshots."""

from typing import Any

from ....agents.loading import load
from ....envs.steal_the_pile.opponents import Opponent
from ...configs.config import TrainConfig
from ...learning.model import Model, with_threads
from ...learning.plain import LEARNERS
from ...learning.rollouts import RolloutLearner, Snapshots
from .self_play import OneSeat, largest_table
from .settings import SELF, OpponentSettings, RewardSettings, TableSettings


def in_one_seat(config: TrainConfig) -> RolloutLearner:
    """Off the track `raw`, cards earn a reward too."""

    def agent(name: str) -> Any:
        return load(config.env.game, config.objects.get(name, name), trust=config.trust)

    run, given, sizes = config.run, config[OpponentSettings], config[TableSettings].players
    options = largest_table(config)
    model = Model(config, options)
    snapshots = Snapshots(model, given.pool_size) if SELF in given.opponents else None
    agents = {name: agent(name) for name in given.opponents if name != SELF}
    agents |= {SELF: snapshots.agent} if snapshots else {}
    if len(set(sizes)) > 1 and not all(each.stateless and each.form for each in agents.values()):
        raise ValueError("your own policy as an opponent needs a single number of players")
    options |= {"mixed": sizes, "opponents": [Opponent(agents[n], n) for n in given.opponents]}
    weight = 0.0 if run.track == "raw" else config[RewardSettings].cards_weight
    engine = OneSeat(run.num_envs, weight, opponents_forfeit=False, **with_threads(config, options))
    others = {"snapshots": snapshots, "validation_opponent": agent(given.validation_opponent)}
    return LEARNERS[run.algorithm](config, model, engine, **others)
