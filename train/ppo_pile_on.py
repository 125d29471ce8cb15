"""`python train/ppo_pile_on.py [FLAGS]` is `pilegym train pile-on [FLAGS]`."""

import runpy
import sys

if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not hide others of the same name
    sys.argv[1:1] = ["train", "pile-on"]
    runpy.run_module("pilegym", run_name="__main__")
