"""Recorded games pin each env version. If one of these fails, the change needs a new `-vN`.

Run this file as a script to record a new id. It never replaces a recording.
"""

import hashlib
import json

import gymnasium
import pytest
from support import ENVS, SAMPLES

from pilegym.envs import steal_the_pile_v0

CASES = [*ENVS, *(("steal_the_pile_v0", {"players": players}) for players in (2, 5, 6, 11))]


def line(observation, mask, *rest):
    digest = hashlib.sha256(observation.tobytes() + mask.tobytes()).hexdigest()[:10]
    return " ".join([digest, *(f"{x:.9g}" if isinstance(x, float) else str(x) for x in rest)])


def pick(mask, step):
    legal = mask.nonzero()[0]
    return int(legal[step * 7 % len(legal)])


def playthrough(env_id, options):
    if env_id == "steal_the_pile_v0":
        env = steal_the_pile_v0.env(**options)
        env.reset(seed=1)
        for step, agent in enumerate(env.agent_iter()):
            seen, reward, terminated, _, info = env.last()
            action = None if terminated else pick(seen["action_mask"], step)
            yield line(*seen.values(), agent, reward, info.get("cards"), action)
            env.step(action)
        return
    env = gymnasium.make(env_id, **options)
    observation, info = env.reset(seed=1)
    for step in range(70):
        action = pick(info["action_mask"], step)
        observation, reward, terminated, truncated, info = env.step(action)
        yield line(observation, info["action_mask"], action, reward, terminated, info["is_success"])
        if terminated or truncated:
            observation, info = env.reset()


def recording(env_id, options):
    tag = hashlib.sha256(json.dumps(options, default=repr).encode()).hexdigest()[:6]
    return SAMPLES / "playthroughs" / f"{env_id}-{tag}.txt"


@pytest.mark.parametrize(("env_id", "options"), CASES)
def test_the_env_plays_as_recorded(env_id, options):
    _, *recorded = recording(env_id, options).read_text().splitlines()
    assert list(playthrough(env_id, options)) == recorded


if __name__ == "__main__":
    for case in CASES:
        if not recording(*case).exists():
            recording(*case).write_text(
                "\n".join([json.dumps(case, default=repr), *playthrough(*case), ""])
            )
