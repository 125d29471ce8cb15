"""What recycled buffers and streamed stores each gain: python benchmarks/outputs.py"""

import math

import revisions
from release import compare
from timing import print_table


def no_streaming():
    from pilegym.envs.pile_on import streaming

    streaming.LARGE = math.inf


def no_recycling():
    from pilegym.envs.kernels.buffers import Recycler

    take = Recycler.take

    def take_new(self):  # aligned as before, so that it can still be streamed to
        self._loans = []
        return take(self)

    Recycler.take = take_new


CASES = [
    ("recycled buffers", no_recycling, 4096),
    ("recycled buffers", no_recycling, 400_000),
    ("streamed stores", no_streaming, 40_000),
    ("streamed stores", no_streaming, 400_000),
]


def main():
    rows = []
    for name, switch_off, games in CASES:
        with revisions.process() as ours, revisions.process() as without:
            without.submit(switch_off).result()
            cells = compare(ours, without, ("PileOn-v0", games, {}), rounds=31)
        rows.append([name, f"{games:,}", *cells])
    print_table(["PileOn-v0", "games", "steps a second", "without", "gain"], rows)


if __name__ == "__main__":
    main()
