"""`python train/ppo_steal_the_pile.py [FLAGS]` is `pilegym train steal-the-pile [FLAGS]`."""

import runpy
import sys

if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not hide others of the same name
    sys.argv[1:1] = ["train", "steal-the-pile"]
    runpy.run_module("pilegym", run_name="__main__")
