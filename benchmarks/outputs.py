"""What reusing the memory of dropped outputs gains: python benchmarks/outputs.py"""

import revisions
from release import compare
from timing import print_table


def no_recycling():
    from pilegym.envs.kernels.buffers import Recycler

    take = Recycler.take

    def take_new(self):
        self._loans = []
        return take(self)

    Recycler.take = take_new


def main():
    revisions.keep_to_one_core()
    rows = []
    for games in (4096, 400_000):
        with revisions.process() as ours, revisions.process() as without:
            without.submit(no_recycling).result()
            rows.append([f"{games:,}", *compare(ours, without, ("PileOn-v0", games, {}), 31)])
    print_table(["games of PileOn-v0", "steps a second", "without", "gain"], rows)


if __name__ == "__main__":
    main()
