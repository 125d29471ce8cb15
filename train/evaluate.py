"""`python train/evaluate.py GAME [FLAGS]` is `pilegym eval GAME [FLAGS]`."""

import runpy
import sys

__all__ = ["evaluate"]

if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not hide others of the same name
    sys.argv[1:1] = ["eval"]
    runpy.run_module("pilegym", run_name="__main__")
else:  # since the function comes from here, `lazy_loader` never lets this module hide it
    from .evaluation.evaluate import evaluate
