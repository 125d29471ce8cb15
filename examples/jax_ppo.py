"""PPO with the relational network on any Pile-On id, in one `jit`. Needs optax, and no torch.

The network and the hyperparameters are those of the baseline `relational` (docs/training.md).

    python examples/jax_ppo.py PileOn13x2-v0 --validate      # while you tune
    python examples/jax_ppo.py PileOn13x2-v0 --seeds 5 --out results/mine
    pilegym compare results/mine relational --task PileOn13x2-v0
"""

import argparse
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

import pilegym.envs.jax as pj
from pilegym import agents
from pilegym.train import evaluate, suite

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("task", nargs="?", default="PileOn4x1-v0", help="any Pile-On id")
parser.add_argument("--steps", type=int, default=1_000_000, help="of each seed")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--out", default="results/jax-ppo", help="the results folder")
parser.add_argument("--validate", action="store_true", help="score on validation deals instead")
args = parser.parse_args()

WIDTH, ROUNDS, KEY_WIDTH = 48, 5, 32
GAMES, ROLLOUT, MINIBATCHES = 400, 10, 8
GAMMA, LAMBDA, CLIP = 0.95, 0.8, 0.2
VALUE_WEIGHT, BARRIER_WEIGHT = 8.0, 0.01
LEARNING_RATE, DECAY_SHARE, WEIGHT_DECAY, MAX_GRAD_NORM = 5e-3, 0.7, 0.02, 0.5
POOLING = 1 / 8  # scales a sum over nodes, which unlike a mean can count

UPDATES = args.steps // (GAMES * ROLLOUT)
if UPDATES < 1 or args.seeds < 1:
    parser.error(f"give at least one seed, and one rollout of {GAMES * ROLLOUT} steps")
if "PileOn" not in args.task:
    parser.error(f"{args.task} is no id of Pile-On")

env = pj.make(args.task)
step = jax.vmap(pj.auto_reset(env))
SLOTS = env.capacity  # of a pile
RANK_WIDTH = WIDTH // SLOTS


# The network is a graph: piles and ranks are its nodes, and each card is an edge. No weight belongs
# to one pile or rank, so the same weights play any number of them.


def init_network(key):
    keys = iter(jax.random.split(key, 10 + 3 * ROUNDS))

    def uniform(inputs, *shape):
        return jax.random.uniform(next(keys), shape, minval=-1) / inputs**0.5

    def orthogonal(gain, *shape):
        return jax.nn.initializers.orthogonal(gain)(next(keys), shape)

    def init_round():
        return {
            "pile_to_cards": orthogonal(0.5, WIDTH, SLOTS * RANK_WIDTH),
            "table_to_rank": orthogonal(0.3, RANK_WIDTH, RANK_WIDTH),
            "cards_to_pile": orthogonal(0.3, SLOTS * RANK_WIDTH, WIDTH),
            "rank_bias": jnp.zeros(RANK_WIDTH),
            "rank_to_rank": jnp.eye(RANK_WIDTH),  # the identity serves as a residual connection
            "pile_to_pile": jnp.eye(WIDTH),
        }

    return {
        "pile": uniform(SLOTS**2, SLOTS**2, WIDTH),
        "pile_bias": uniform(SLOTS**2, WIDTH),
        "rank": uniform(1, RANK_WIDTH),
        "no_card": uniform(1, RANK_WIDTH),
        "rounds": [init_round() for _ in range(ROUNDS)],
        "source": orthogonal(0.05, WIDTH, KEY_WIDTH),  # small, so that the policy starts uniform
        "target": orthogonal(1.0, WIDTH, KEY_WIDTH),
        "count": jnp.zeros((WIDTH, SLOTS)),
        "critic": uniform(WIDTH + RANK_WIDTH, WIDTH + RANK_WIDTH, WIDTH),
        "critic_bias": uniform(WIDTH + RANK_WIDTH, WIDTH),
        "value": orthogonal(0.05, WIDTH, 1)[:, 0],
        "value_bias": jnp.zeros(()),
    }


@partial(jax.jit, static_argnums=3)
@partial(jax.vmap, in_axes=(None, 0, 0, None))
def network(params, observation, mask, num_ranks):
    """The log-probabilities of one game's actions, and its value."""
    cards = observation.reshape(-1, SLOTS)
    heights = (cards > 0).sum(1, keepdims=True)
    cards = jnp.take_along_axis(cards, (heights - 1 - jnp.arange(SLOTS)) % SLOTS, 1)  # top first
    equal = (cards[:, :, None] == cards[:, None, :]) & (cards[:, :, None] > 0)
    edges = jax.nn.one_hot(cards.ravel(), num_ranks + 1)  # rank 0 is the node of "no card"

    piles = jax.nn.relu(equal.reshape(len(cards), -1) @ params["pile"] + params["pile_bias"])
    ranks = jax.nn.relu(params["rank"] + jnp.eye(num_ranks + 1, 1) * params["no_card"])
    for layer in params["rounds"]:
        sent = (piles @ layer["pile_to_cards"]).reshape(-1, RANK_WIDTH)
        table = ranks.sum(0) * POOLING @ layer["table_to_rank"] + layer["rank_bias"]
        ranks = jax.nn.relu(ranks @ layer["rank_to_rank"] + table + edges.T @ sent)
        received = (edges @ ranks).reshape(len(piles), -1)
        piles = jax.nn.relu(piles @ layer["pile_to_pile"] + received @ layer["cards_to_pile"])

    logits = (piles @ params["source"]) @ (piles @ params["target"]).T
    if mask.size > logits.size:  # unless it is compact, an action also counts the cards to move
        logits = logits[:, :, None] + (piles @ params["count"])[:, None]
    pooled = jnp.concatenate([piles.sum(0), ranks.sum(0)]) * POOLING
    hidden = jax.nn.relu(pooled @ params["critic"] + params["critic_bias"])
    value = hidden @ params["value"] + params["value_bias"]
    return jax.nn.log_softmax(jnp.where(mask, logits.ravel(), -1e9)), value


# PPO


class Transition(NamedTuple):
    observations: jax.Array
    masks: jax.Array
    actions: jax.Array
    log_probs: jax.Array
    values: jax.Array


def learning_rate(count):
    left = 1 - count // MINIBATCHES / UPDATES
    return LEARNING_RATE * jnp.minimum(1, left / DECAY_SHARE)


optimiser = optax.chain(
    optax.clip_by_global_norm(MAX_GRAD_NORM),
    # Muon for the matrices and Adam for the rest, with steps of the same size
    optax.contrib.muon(learning_rate, beta=0.9, weight_decay=WEIGHT_DECAY, consistent_rms=0.2),
)


def act(params, state, key):
    """One step of all games. Gives its transition, its TD errors, and which games it ended."""
    action_key, reset_key = jax.random.split(key)
    observations, masks = state.observation, state.legal_action_mask
    log_probs, values = network(params, observations, masks, env.ranks)
    actions = jax.random.categorical(action_key, log_probs)
    state = step(state, actions, jax.random.split(reset_key, GAMES))
    # After a truncation `observation` shows a new deal, so bootstrap from `final_observation`.
    _, next_values = network(params, state.final_observation, masks, env.ranks)
    errors = state.rewards[:, 0] + GAMMA * next_values * ~state.terminated - values
    taken = Transition(observations, masks, actions, log_probs[jnp.arange(GAMES), actions], values)
    return state, (taken, errors, state.terminated | state.truncated)


def estimate_advantages(errors, ends):
    def earlier(advantages, now):
        error, ended = now
        advantages = error + GAMMA * LAMBDA * ~ended * advantages
        return advantages, advantages

    return jax.lax.scan(earlier, jnp.zeros(GAMES), (errors, ends), reverse=True)[1]


def loss(params, old, advantages):
    log_probs, values = network(params, old.observations, old.masks, env.ranks)
    value_loss = (values - (old.values + advantages)) ** 2
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratios = jnp.exp(log_probs[jnp.arange(len(values)), old.actions] - old.log_probs)
    surrogate = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    # A log barrier replaces the entropy bonus: its pull on a rare move never fades.
    barrier = log_probs.mean(1, where=old.masks)
    return (VALUE_WEIGHT * value_loss - surrogate - BARRIER_WEIGHT * barrier).mean()


def learn(learner, minibatch):
    params, optimiser_state = learner
    gradients = jax.grad(loss)(params, *minibatch)
    updates, optimiser_state = optimiser.update(gradients, optimiser_state, params)
    return (optax.apply_updates(params, updates), optimiser_state), None


def update(carry, key):
    """One rollout, and one epoch on it."""
    (params, optimiser_state), state = carry
    rollout_key, order_key = jax.random.split(key)
    keys = jax.random.split(rollout_key, ROLLOUT)
    state, (transitions, errors, ends) = jax.lax.scan(partial(act, params), state, keys)
    batch = transitions, estimate_advantages(errors, ends)
    order = jax.random.permutation(order_key, GAMES * ROLLOUT).reshape(MINIBATCHES, -1)
    minibatches = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[order], batch)
    learner, _ = jax.lax.scan(learn, (params, optimiser_state), minibatches)
    return (learner, state), None


@jax.jit
def train(seed):
    network_key, deal_key, update_key = jax.random.split(jax.random.key(seed), 3)
    params, state = init_network(network_key), jax.vmap(env.init)(jax.random.split(deal_key, GAMES))
    start = (params, optimiser.init(params)), state
    ((params, _), _), _ = jax.lax.scan(update, start, jax.random.split(update_key, UPDATES))
    return params


# Scoring


def make_agent(params):
    def logits(observations, masks):
        # The ranks are read off the cards, since PileOnTransfer-v0 is scored on a larger table.
        return network(params, observations, masks, int(observations.max()))[0]

    return agents.from_logits(logits, track="raw")


for seed in range(args.seeds):
    agent, in_a_protocol = make_agent(train(seed)), env.id in (*suite.TASKS, *suite.FRONTIER)
    if args.validate:
        deals = suite.validation_deals(env.id) if in_a_protocol else range(2_000_001, 2_001_001)
        print(evaluate(env.id, agent, deals=deals))
    elif in_a_protocol:
        score = suite.record(args.out, env.id, agent, seed=seed, steps=args.steps)
        print(f"seed {seed}: normalised score {score:.3f}, where random gets 0 and perfect play 1")
    else:
        print(evaluate(env.id, agent))
