"""PPO in one `jit`, vmapped over seeds, and scored on the suite. Needs optax, and no torch."""

import argparse
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

import pilegym.envs.jax as pj
from pilegym.train import suite

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=250_000)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--out", default="results/jax-ppo")
args = parser.parse_args()

TASK, WIDTH, ROUNDS = "PileOn4x1-v0", 32, 2
GAMES, ROLLOUT, MINIBATCHES = 125, 16, 8
GAMMA, LAMBDA, CLIP, ENTROPY = 0.97, 0.8, 0.2, 0.01
UPDATES = args.steps // (GAMES * ROLLOUT)

env = pj.make(TASK)
step = jax.vmap(pj.auto_reset(env))
schedule = optax.linear_schedule(1e-2, 0, UPDATES * MINIBATCHES)
optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(schedule))


def init_network(key):
    shapes = {"own": (16, WIDTH), "source": (WIDTH, 16), "target": (WIDTH, 16), "value": (WIDTH,)}
    shapes |= {"edge": (ROUNDS, 16, WIDTH), "pile": (ROUNDS, 3, WIDTH, WIDTH)}
    keys = dict(zip(shapes, jax.random.split(key, len(shapes)), strict=True))
    return {
        name: jax.random.normal(keys[name], shape) / WIDTH**0.5 for name, shape in shapes.items()
    }


def network(params, observation, mask):
    """Log-probabilities and a value. Piles exchange messages about which of their cards match."""
    cards = observation.reshape(-1, 4)
    matches = (cards[:, None, :, None] == cards[None, :, None, :]) & (cards[:, None, :, None] > 0)
    edges = matches.reshape(len(cards), len(cards), 16).astype(jnp.float32)
    piles = jax.nn.relu(edges.diagonal().T @ params["own"])
    for edge, (receiver, sender, out) in zip(params["edge"], params["pile"], strict=True):
        messages = jax.nn.relu(edges @ edge + (piles @ receiver)[:, None] + piles @ sender)
        piles += messages.mean(1) @ out
    logits = (piles @ params["source"]) @ (piles @ params["target"]).T / 4
    return jax.nn.log_softmax(jnp.where(mask, logits.ravel(), -1e9)), piles.mean(0) @ params[
        "value"
    ]


forward = jax.vmap(network, (None, 0, 0))


def act(params, state, key):
    action_key, reset_key = jax.random.split(key)
    seen = state.observation, state.legal_action_mask
    log_probs, values = forward(params, *seen)
    actions = jax.random.categorical(action_key, log_probs)
    state = step(state, actions, jax.random.split(reset_key, GAMES))
    # After a truncation `observation` shows a new deal, so bootstrap from `final_observation`.
    _, next_values = forward(params, state.final_observation, state.legal_action_mask)
    errors = state.rewards[:, 0] + GAMMA * next_values * ~state.terminated - values
    taken = log_probs[jnp.arange(GAMES), actions]
    return state, (*seen, actions, taken, values, errors, state.terminated | state.truncated)


def loss(params, observations, masks, actions, old_log_probs, advantages, returns):
    log_probs, values = forward(params, observations, masks)
    ratios = jnp.exp(log_probs[jnp.arange(len(actions)), actions] - old_log_probs)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    surrogate = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (0.5 * (values - returns) ** 2 - surrogate - ENTROPY * entropy).mean()


def learn(learner, minibatch):
    params, optimiser_state = learner
    updates, optimiser_state = optimiser.update(jax.grad(loss)(params, *minibatch), optimiser_state)
    return (optax.apply_updates(params, updates), optimiser_state), None


def update(carry, key):
    (learner, state), (rollout_key, order_key) = carry, jax.random.split(key)
    keys = jax.random.split(rollout_key, ROLLOUT)
    state, (*taken, values, errors, ends) = jax.lax.scan(partial(act, learner[0]), state, keys)

    def gae(later, now):
        advantage = now[0] + GAMMA * LAMBDA * ~now[1] * later
        return advantage, advantage

    _, advantages = jax.lax.scan(gae, jnp.zeros(GAMES), (errors, ends), reverse=True)
    order = jax.random.permutation(order_key, GAMES * ROLLOUT).reshape(MINIBATCHES, -1)
    batch = [x.reshape(-1, *x.shape[2:])[order] for x in (*taken, advantages, advantages + values)]
    return (jax.lax.scan(learn, learner, batch)[0], state), None


@jax.jit
@jax.vmap
def train(seed):
    network_key, deal_key, update_key = jax.random.split(jax.random.key(seed), 3)
    params, state = init_network(network_key), jax.vmap(env.init)(jax.random.split(deal_key, GAMES))
    start = (params, optimiser.init(params)), state
    ((params, _), _), _ = jax.lax.scan(update, start, jax.random.split(update_key, UPDATES))
    return params


def sampling_policy(params, seed):
    random, compiled = np.random.default_rng(seed), jax.jit(network)

    def policy(observation, mask):
        log_probs = np.asarray(compiled(params, observation, mask)[0])
        return int(np.argmax(log_probs + random.gumbel(size=len(mask))))

    return policy


trained = train(jnp.arange(args.seeds))
for seed in range(args.seeds):
    policy = sampling_policy({name: each[seed] for name, each in trained.items()}, seed)
    score = suite.record(args.out, TASK, policy, seed=seed, steps=args.steps)
    print(f"seed {seed}: normalised score {score:.3f}, where random gets 0 and perfect play 1")
