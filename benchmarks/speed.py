"""Our envs beside their peers, on one core: python benchmarks/speed.py"""

import argparse
import os
from functools import partial

import players
from timing import print_table, ratios, steps_per_second, with_spread

OURS = {
    "Pile-On, `gymnasium.make`": (players.single, "PileOn-v0"),
    "Steal the Pile, `env()`": (players.steal_the_pile,),
    "Pile-On batch": (players.batch, "PileOn-v0"),
    "Steal the Pile batch": (partial(players.batch, opponents="random"), "StealThePile-v0"),
    "Steal the Pile batch against `counting`": (players.batch, "StealThePile-v0"),
    "Pile-On limit": (players.limit, "PileOn-v0"),
    "Steal the Pile limit": (players.limit, "StealThePile-v0"),
}
PEERS = {
    "Gymnasium Taxi": (players.taxi,),
    "PettingZoo Leduc hold'em": (players.leduc,),
    "OpenSpiel `solitaire`": (players.open_spiel, "solitaire"),
    "OpenSpiel `crazy_eights`": (players.open_spiel, "crazy_eights"),
    "RLCard UNO": (players.uno,),
    "Gymnasium vector CartPole": (players.cartpole,),
    "Pgx Leduc hold'em batch": (players.pgx_leduc,),
}
PAIRS = [
    ("Pile-On, `gymnasium.make`", "Gymnasium Taxi"),
    ("Steal the Pile, `env()`", "PettingZoo Leduc hold'em"),
    *(
        (f"{game} batch", other)
        for game in ("Pile-On", "Steal the Pile")
        for other in ("OpenSpiel `solitaire`", "Gymnasium vector CartPole", f"{game} limit")
    ),
    ("Steal the Pile batch against `counting`", "OpenSpiel `solitaire`"),
    ("Steal the Pile batch against `counting`", "Gymnasium vector CartPole"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each env in each round")
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rates = steps_per_second(OURS | ({} if given.no_peers else PEERS), given.rounds, given.seconds)
    print_table(
        ["env", "steps a second", "with choosing included"],
        [[name, *map(with_spread, each)] for name, each in rates.items()],
    )
    print_table(
        ["ours", "beside", "ratio", "with choosing included"],
        [
            [
                ours,
                other,
                *(
                    with_spread(ratios(*pair))
                    for pair in zip(rates[ours], rates[other], strict=True)
                ),
            ]
            for ours, other in PAIRS
            if other in rates
        ],
    )


if __name__ == "__main__":
    main()
