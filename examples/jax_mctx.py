"""Tree search on Pile-On with mctx: a batch of games, and their searches, in one `jit`.

The env is the search's model. With a uniform prior and no value network, it steers by the
progress reward alone.
"""

import argparse
from functools import partial

import jax
import jax.numpy as jnp
import mctx

import pilegym.envs.jax as pj

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--games", type=int, default=200)
parser.add_argument("--simulations", type=int, default=64)
args = parser.parse_args()

DISCOUNT = 0.97
env = pj.make("PileOn4x1-v0", mask="useful", max_episode_steps=30)
step = jax.vmap(env.step)


def prior(state):
    return jnp.where(state.legal_action_mask, 0, -1e9)


def expand(params, key, actions, state):
    state = step(state, actions)
    discount = jnp.where(state.terminated | state.truncated, 0, DISCOUNT)
    value = jnp.zeros(args.games)  # a value network goes here
    return mctx.RecurrentFnOutput(
        reward=state.rewards[:, 0], discount=discount, prior_logits=prior(state), value=value
    ), state


def search(key, state):
    root = mctx.RootFnOutput(
        prior_logits=prior(state), value=jnp.zeros(args.games), embedding=state
    )
    return mctx.gumbel_muzero_policy(
        None, key, root, expand, args.simulations, invalid_actions=~state.legal_action_mask
    ).action


def random(key, state):
    return jax.random.categorical(key, prior(state))


@partial(jax.jit, static_argnums=0)
def win_rate(policy, key):
    deal_key, play_key = jax.random.split(key)

    def play(state, key):
        state = step(state, policy(key, state))  # a game that has ended stays so
        return state, state.rewards[:, 0] >= 1  # only a win pays that much

    state = jax.vmap(env.init)(jax.random.split(deal_key, args.games))
    _, wins = jax.lax.scan(play, state, jax.random.split(play_key, env.max_episode_steps))
    return wins.any(0).mean()


for policy, track in ((random, "rules"), (search, "planning")):
    print(f"{policy.__name__} ({track}): {win_rate(policy, jax.random.key(0)):.1%} of deals won")
