"""The ways to learn Steal the Pile. Torch and the kernels load only when a learner is built."""

from typing import TYPE_CHECKING, Any

from ...learning.algorithms import Algorithm
from ...learning.settings import PPOSettings, Settings
from .settings import (
    PPO_DEFAULTS,
    SELF,
    SELFPLAY_DEFAULTS,
    OpponentSettings,
    RewardSettings,
    SelfPlaySettings,
    TableSettings,
)

if TYPE_CHECKING:
    from ...learning.learner import Learner

_BASELINES = ("greedy", "counting")


def _ppo(settings: Settings) -> "Learner":
    """PPO in one seat against opponents. Off the track `raw`, cards earn a reward too."""
    from ....agents.loading import load
    from ....envs.steal_the_pile.opponents import Opponent
    from ...learning.model import Model
    from ...learning.ppo import PPO
    from ...learning.rollouts import Snapshots
    from .self_play import OneSeat

    def agent(name: str) -> Any:
        return load(settings.env.game, settings.objects.get(name, name), trust=settings.trust)

    run, given, sizes = settings.run, settings[OpponentSettings], settings[TableSettings].players
    options = _largest_table(settings)
    model = Model(settings, options)
    snapshots = Snapshots(model, given.pool_size) if SELF in given.opponents else None
    agents = {name: agent(name) for name in given.opponents if name != SELF}
    agents |= {SELF: snapshots.agent} if snapshots else {}
    if len(set(sizes)) > 1 and not all(each.stateless and each.form for each in agents.values()):
        raise ValueError("your own policy as an opponent needs a single number of players")
    options |= {"mixed": sizes, "opponents": [Opponent(agents[n], n) for n in given.opponents]}
    weight = 0.0 if run.track == "raw" else settings[RewardSettings].cards_weight
    engine = OneSeat(run.num_envs, weight, opponents_forfeit=False, **options)
    opponent = agent(given.validation_opponent)
    return PPO(settings, model, engine, snapshots=snapshots, validation_opponent=opponent)


def _selfplay(settings: Settings) -> "Learner":
    from .self_play import SelfPlay

    return SelfPlay(settings, _largest_table(settings))


def _largest_table(settings: Settings) -> dict[str, Any]:
    if settings.run.policy != "shared" and len(set(settings[TableSettings].players)) > 1:
        raise ValueError(
            f"the {settings.run.policy} policy fits one table size; give players a single number"
        )
    return max(settings.tables(), key=lambda table: table["players"])


_SHARED = PPOSettings, TableSettings
ALGORITHMS = (
    Algorithm("ppo", _ppo, (*_SHARED, OpponentSettings), baselines=_BASELINES),
    Algorithm(
        "ppo",
        _ppo,
        (*_SHARED, OpponentSettings, RewardSettings),
        PPO_DEFAULTS,
        "reward",
        _BASELINES,
    ),
    Algorithm(
        "selfplay",
        _selfplay,
        (*_SHARED, RewardSettings, SelfPlaySettings),
        SELFPLAY_DEFAULTS,
        "reward",
        (),
    ),
)
