"""`pilegym play`."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pilegym.envs.games import GAMES, Game, find_game
from pilegym.train.io.files import check_writable
from pilegym.train.tasks import find_task

from . import shared

if TYPE_CHECKING:
    from pilegym.agents import Agent
    from pilegym.train.episodes.recordings import Recording

_TABLE = ("ranks", "spaces", "mask", "players", "decks", "hand")
_IN_THE_FILE = (*_TABLE, "agent", "opponent", "deal", "seat", "seed", "budget")
_FOR_ALL = ("deal", "agent", "replay", "row", "gif", "seed", "budget")
_FOR_WATCHING = ("gif", "open_hands", "mask")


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
        Path | None, typer.Option(help="Watch a game from this file of `pilegym eval --csv`.")
    ] = None,
    row: Annotated[
        int | None, typer.Option(help="Watch this row of --replay.  [default: the first one lost]")
    ] = None,
    gif: Annotated[
        Path | None, typer.Option(help="Save the watched game to this file instead of showing it.")
    ] = None,
    delay: Annotated[float, typer.Option(help="Wait this many seconds for each move.")] = 0.7,
    ranks: shared.RanksOption = None,
    spaces: shared.SpacesOption = None,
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
            help="Give the other seats of Steal the Pile to this agent. When you play, repeat it "
            "to fill them from your left.  [default: counting]"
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
    budget: shared.BudgetOption = None,
    trust: shared.TrustFlag = False,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Play a game in the terminal, watch an agent play, or replay a game of an evaluation."""
    found = find_game(game)
    flags = shared.given(
        **{"deal": deal, "agent": agent, "replay": replay, "row": row, "gif": gif, "seed": seed},
        **{"ranks": ranks, "spaces": spaces, "layout": layout, "mask": mask, "budget": budget},
        **{"players": players, "decks": decks, "opponent": opponent or None, "seat": seat},
        hand=hand,
        open_hands=open_hands or None,
    )
    _check_flags(found, flags)
    if not 0 <= delay <= 60:
        raise ValueError(f"--delay takes 0 to 60 seconds, not {delay:g}")
    if gif:
        if gif.suffix.lower() != ".gif":
            raise ValueError(f"--gif needs a file name that ends in .gif, not {gif}")
        check_writable(gif, overwrite)
    if agent is None and replay is None:
        _sit_down(found, flags, delay, trust)
        return

    from pilegym.envs.drawing import colour
    from pilegym.terminal.watch import watch
    from pilegym.train.episodes import games_csv, replays

    recording = games_csv.read_game(replay, row) if replay else _record(found, flags, trust)
    if recording.game != found:
        raise ValueError(f"{replay} holds games of {recording.game.name}, not of {found.name}")
    shown = replays.replay(recording, open_hands=open_hands, **shared.given(layout=layout))
    if gif is None:
        watch(shown, delay)
        return

    from pilegym.train.episodes.gifs import write_gif

    write_gif(shown, gif, delay)
    colour.show(f"{shown.title}\n{shown.verdict}\nSaved as {gif}")


def _check_flags(game: Game, flags: dict[str, Any]) -> None:
    """Refuse a flag that would have no effect."""

    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if name in flags:
                raise ValueError(f"--{name.replace('_', '-')} {reason}")

    own = _flags_of(game)
    for other in GAMES.values():
        if other != game and not set(flags) <= {*own, *_FOR_ALL}:
            foreign = tuple(name for name in _flags_of(other) if name not in own)
            refuse(foreign, f"is for {other.name}, not for {game.name}")
    if "replay" in flags:
        refuse(_IN_THE_FILE, "does not go with --replay, where --row chooses a recorded game")
        return
    refuse(("row",), "chooses a game from the file that --replay names")
    if "agent" not in flags:
        refuse(_FOR_WATCHING, "is for watching: add --agent")
    elif len(flags.get("opponent", ())) > 1:
        raise ValueError("a watched agent has one --opponent in all other seats, as in eval")


def _flags_of(game: Game) -> tuple[str, ...]:
    return *find_task(game).defaults, *find_task(game).play_flags


def _table(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: flags[name] for name in _TABLE if name in flags}


def _load(game: Game, name: str, seed: int, flags: dict[str, Any], trust: bool) -> "Agent":
    from pilegym import agents

    return agents.load(game, name, seed, budget=flags.get("budget"), trust=trust, **_table(flags))


def _record(game: Game, flags: dict[str, Any], trust: bool) -> "Recording":
    from pilegym.train.episodes.matches import Match
    from pilegym.train.episodes.recordings import random_deal
    from pilegym.train.episodes.replays import record

    name, seed = flags["agent"], flags.get("seed", 0)
    rival = flags.get("opponent", [find_task(game).usual_opponent])[0]
    match = Match(
        game,
        _load(game, name, seed, flags, trust),
        None if rival is None else _load(game, rival, seed, flags, trust),
        _table(flags),
        seed,
        name,
        f"the opponent {rival}",
    )
    return record(match, flags.get("deal", random_deal()), flags.get("seat", 0), name, rival)


def _sit_down(game: Game, flags: dict[str, Any], delay: float, trust: bool) -> None:
    usual = find_task(game).usual_opponent
    names = enumerate(flags.get("opponent", [usual] if usual else []), flags.get("seed", 0))
    opponents = [(name, _load(game, name, seed, flags, trust)) for seed, name in names]
    terminal = importlib.import_module(f"pilegym.terminal.{game.folder}")
    sitting = terminal.sit_down(flags, _table(flags), opponents, delay)
    farewell = "Goodbye. To play this deal again, add --deal"
    try:
        sitting.run()
    except KeyboardInterrupt:
        print(f"\n{farewell} {sitting.deal}")
        raise
    print(farewell, sitting.deal)
