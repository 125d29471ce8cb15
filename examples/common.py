"""What the examples share: a table that stock networks learn, a flag, and the closing figures."""

import argparse

from pilegym.train import evaluate

TINY_TABLE = {"ranks": 3, "spaces": 1, "mask": "useful"}
# With illegal="raise", an example that ends has made no illegal move.
TINY_PILE_ON = {**TINY_TABLE, "solvable_only": True, "illegal": "raise"}


def steps_flag(default):
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=default, help="moves to learn from")
    return parser.parse_args().steps


def report_pile_on(policy):
    """`policy` is an SB3 model or a function of the env's own observation and mask.

    Three ranks give too few deals to hold any out, so this shows learning, not generalisation.
    """
    agents = {"random": "random", "greedy": "greedy", "trained": policy}
    summary = evaluate("pile-on", agents, deals=1000, track="reward", **TINY_TABLE).summary
    print_shares(summary, "share_of_solvable", "of solvable deals won, none held out")


def report_steal_the_pile(policy):
    agents = {"random": "random", "greedy": "greedy", "trained": policy}
    result = evaluate("steal-the-pile", agents, opponents="random", deals=250, track="reward")
    print_shares(result.summary, "win_share", "of games won against random")


def print_shares(summary, figure, meaning):
    for result in summary["results"]:
        share = "{mean:.1%} ({low:.1%} to {high:.1%})".format(**result[figure])
        print("{agent} ({track}): {} {}, {illegal} illegal moves".format(share, meaning, **result))
