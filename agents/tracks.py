"""Tracks say what help an agent had in training and in play, so that like is compared with like."""

from typing import Any

from ..envs.core import checks

UNDECLARED = "undeclared"
TRACKS = {
    "rules": "written by hand; no learning, no lookahead",
    "raw": "learned from the env's observations, legal mask and rewards; one forward pass a move",
    "reward": "learned from the env's rewards alone; one forward pass a move",
    "taught": "the solver gave labels, ends or restarts in training; one forward pass a move",
    "planning": "simulates moves while it plays",
    "exact": "the solver",
    UNDECLARED: "a policy that names no track",
}


def check_track(track: Any) -> str:
    return UNDECLARED if track is None else checks.one_of("track", track, TRACKS)
