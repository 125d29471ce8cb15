"""`pilegym play`."""

import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from pilegym.envs.games import FRONTIER, SCORED_ON, SUITE, find_env, suite_deals
from pilegym.train.io.files import check_writable

from . import shared

_TABLE = ("ranks", "spaces", "capacity", "mask", "players", "decks", "hand")
_FOR_PLAYERS = ("agent", "deal", "seed", "budget", "deterministic")
_IN_THE_FILE = (*_TABLE, *_FOR_PLAYERS, "opponent", "seat")
_FOR_ALL = (*_FOR_PLAYERS, "game", "replay", "row", "gif", "delay", "trust", "overwrite")
_FOR_WATCHING = ("gif", "open_hands", "mask", "deterministic")


def play(
    game: shared.GameArgument,
    deal: Annotated[
        int | None, typer.Option(help="Play this numbered deal.  [default: a random one]")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent",
            "-a",
            help="Watch this play: a name, run folder, weights file, SB3 .zip or module:callable.",
        ),
    ] = None,
    replay: Annotated[
        Path | None, shared.path_option("Watch a game from this file of `eval --csv` or `--out`.")
    ] = None,
    row: Annotated[
        int | None, typer.Option(help="Watch this row of --replay.  [default: the first one lost]")
    ] = None,
    gif: Annotated[
        Path | None, shared.path_option("Save the watched game to this file instead of showing it.")
    ] = None,
    delay: Annotated[float, typer.Option(help="Wait this many seconds for each move.")] = 0.7,
    ranks: shared.RanksOption = None,
    spaces: shared.SpacesOption = None,
    capacity: shared.CapacityOption = None,
    layout: Annotated[
        str | None, typer.Option(help="Lay Pile-On out in fans or columns.  [default: fans]")
    ] = None,
    mask: shared.MaskOption = None,
    players: shared.PlayersOption = None,
    decks: shared.DecksOption = None,
    hand: shared.HandOption = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(
            help="Give the other seats of Steal the Pile to this agent. Repeat it to fill them "
            "in playing order.  [default: counting]"
        ),
    ] = None,
    seat: Annotated[
        int | None, typer.Option(help="Take this seat, or give it to --agent.  [default: 0]")
    ] = None,
    open_hands: Annotated[
        bool, typer.Option("--open-hands", help="Watch Steal the Pile with all hands shown.")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(help="Seed the agents' random choices.  [default: 0]")
    ] = None,
    deterministic: shared.DeterministicFlag = None,
    budget: shared.BudgetOption = None,
    trust: shared.TrustFlag = False,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Play a game in the terminal, watch an agent play, or replay a game of an evaluation."""
    flags = shared.given(**locals() | {"open_hands": open_hands or None})
    from pilegym.envs.core import colour
    from pilegym.terminal import interactive, registry
    from pilegym.train.episodes.playback import Playback
    from pilegym.train.evaluation import recordings
    from pilegym.train.games.registry import find_setup

    _check_flags(game, flags)
    env_id = find_env(game).id
    scored_on = SCORED_ON.get(env_id, env_id)  # as in `pilegym eval`
    setup = find_setup(scored_on, {name: flags[name] for name in _TABLE if name in flags})
    recordings.check_place(setup, deal, seat or 0, seed or 0)
    if not 0 <= delay <= 60:
        raise ValueError(f"--delay takes 0 to 60 seconds, not {delay:g}")
    if gif:
        if gif.suffix.lower() != ".gif":
            raise ValueError(f"--gif needs a file name that ends in .gif, not {gif}")
        check_writable(gif, overwrite)
    if deal is None and scored_on in SUITE + FRONTIER:  # whose deals can all be won
        flags["deal"] = secrets.choice(suite_deals(scored_on).tolist())
    if replay:
        recording = recordings.read(replay, row, setup)
    else:
        opponents = recordings.seat_opponents(setup, opponent, budget=budget, trust=trust)
        if agent is None:
            registry.play(interactive.InteractiveGame(setup, flags, opponents, delay, []))
            return
        recording = recordings.record(setup, agent, opponents, flags, trust)
    playback = Playback(recording, flags)
    if gif is None:
        interactive.watch(playback, delay)
    else:
        playback.write_gif(gif, delay)
        colour.show(f"{playback.title}\n{playback.closing}\nSaved as {gif}")


def _check_flags(game: str, flags: dict[str, Any]) -> None:
    """Refuse a flag that would have no effect."""
    from pilegym.train.games.registry import find_task

    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if name in flags:
                raise ValueError(f"--{name.replace('_', '-')} {reason}")

    task = find_task(game)
    seating = ("opponent", "seat") if task.usual_opponent else ()
    own = (*task.defaults, *task.play_flags, *_FOR_ALL, *seating)
    refuse(tuple(name for name in flags if name not in own), f"is not for {task.game.name}")
    if "replay" in flags:
        refuse(_IN_THE_FILE, "does not go with --replay, where --row chooses a recorded game")
        return
    refuse(("row",), "chooses a game from the file that --replay names")
    if "agent" not in flags:
        refuse(_FOR_WATCHING, "is for watching: add --agent")
