"""The learners of the track `raw`, on an id's native batch with nothing added."""

from ..configs.config import TrainConfig
from .model import Model, make_engine
from .ppo import PPO
from .pqn import PQN
from .rollouts import RolloutLearner

LEARNERS: dict[str, type[PPO | PQN]] = {"ppo": PPO, "pqn": PQN}


def make_learner(config: TrainConfig) -> RolloutLearner:
    (options,) = config.tables()
    engine = make_engine(config, config.run.num_envs, options)
    return LEARNERS[config.run.algorithm](config, Model(config, options, engine=engine), engine)
