"""Our envs beside their peers, on one core: python benchmarks/speed.py"""

import argparse
from functools import partial
from statistics import median

import players
from timing import keep_to_one_core, print_table, ratios, short, steps_per_second, with_spread

PLAIN, COMPACT, STEAL = "PileOn-v0", "PileOnCompact-v0", "StealThePile-v0"
SOLITAIRE, CARTPOLE, PGX = "OpenSpiel `solitaire`", "vector CartPole", "Pgx Leduc hold'em"
PEERS = {
    "Gymnasium Taxi": (players.taxi,),
    "PettingZoo Leduc hold'em": (players.leduc,),
    SOLITAIRE: (players.open_spiel, "solitaire"),
    "OpenSpiel `crazy_eights`": (players.open_spiel, "crazy_eights"),
    "RLCard UNO": (players.uno,),
    CARTPOLE: (players.cartpole,),
    PGX: (players.pgx_leduc,),
}
# Each of ours, and the rows that it is held against
OURS = {
    "Pile-On, `gymnasium.make`": ((players.single, PLAIN), "Gymnasium Taxi"),
    "Pile-On batch": ((players.batch, PLAIN), SOLITAIRE, CARTPOLE),
    "Pile-On, filling the outputs alone": ((players.limit, PLAIN), "Pile-On batch"),
    "Pile-On simulator": ((players.simulated, PLAIN), "Pile-On batch"),
    "Pile-On `set_state`": ((players.restored, PLAIN), "Pile-On batch"),
    "compact batch": ((players.batch, COMPACT), SOLITAIRE, "Pile-On batch"),
    "compact batch, weighted pool": ((players.weighted_pool, COMPACT), "compact batch"),
    "compact batch, 26 x 3": ((players.batch, "PileOn26x3-v0"), "compact batch"),
    "compact simulator": ((players.simulated, COMPACT), "compact batch"),
    "Steal the Pile, `env()`": ((players.steal_the_pile,), "PettingZoo Leduc hold'em"),
    "Steal batch": ((partial(players.batch, opponents="random"), STEAL), SOLITAIRE, CARTPOLE),
    "Steal batch against `counting`": ((players.batch, STEAL), SOLITAIRE),
    "Steal `set_state`": ((partial(players.restored, opponents="random"), STEAL), "Steal batch"),
    "all-seats batch": ((players.all_seats,), CARTPOLE, PGX),
    "Steal simulator": ((players.simulated, STEAL), "all-seats batch"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each env in each round")
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()
    keep_to_one_core()
    cases = {name: case for name, (case, *_) in OURS.items()} | ({} if given.no_peers else PEERS)
    rates = steps_per_second(cases, given.rounds, given.seconds)
    rows = []
    for name, (alone, with_choosing) in rates.items():
        others = [other for other in OURS.get(name, ())[1:] if other in rates]
        beside = [f"{with_spread(ratios(alone, rates[other][0]))} x {other}" for other in others]
        rows.append([name, with_spread(alone), short(median(with_choosing)), "; ".join(beside)])
    print_table(["env", "steps a second", "with choosing", "ratio"], rows)


if __name__ == "__main__":
    main()
