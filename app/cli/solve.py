"""`pilegym solve`."""

import os
import sys
from itertools import chain
from typing import Annotated, Any

import typer

from . import shared


def solve(
    board: Annotated[
        str | None,
        typer.Argument(
            help="Solve the piles in this file, each bottom first; - is standard input."
        ),
    ] = None,
    deal: Annotated[int | None, typer.Option(help="Solve this numbered deal.")] = None,
    deals: Annotated[str | None, typer.Option(help="Count the solvable deals in A-B.")] = None,
    ranks: shared.RanksOption = None,
    spaces: shared.SpacesOption = None,
    capacity: shared.CapacityOption = None,
    optimal: Annotated[bool, typer.Option("--optimal", help="Find a shortest win.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(help="Try this many states.  [default: 10000000, or 30000000 for --optimal]"),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Solve --deals on this many threads.  [default: all cores]")
    ] = None,
    ray: shared.RayOption = None,
    as_json: shared.JsonFlag = False,
) -> None:
    """Solve a game of Pile-On exactly, or count the solvable deals in a range."""
    if sum(source is not None for source in (board, deal, deals)) != 1:
        raise ValueError("give exactly one of a board file (or -), --deal N and --deals A-B")
    if board is not None and (ranks, capacity) != (None, None):
        raise ValueError("--ranks and --capacity are for numbered deals; a board shows its own")
    if deals is None and (workers, ray) != (None, None):
        raise ValueError("--workers and --ray share out the deals of --deals")
    search = shared.given(optimal=optimal, limit=limit)
    table = shared.given(ranks=ranks, spaces=spaces, capacity=capacity)
    if deals is not None:
        from pilegym.train.census import census

        usual = (os.cpu_count() or 1) if ray is None else 1
        numbers = shared.deal_range(deals)
        with shared.working_on(usual if workers is None else workers, ray) as pool:
            result = census(numbers, **table, **search, workers=pool, progress=True)
        (shared.print_json if as_json else _print_census)(result)
        return

    from pilegym import agents
    from pilegym.boards import read_board
    from pilegym.envs.core.paths import user_path
    from pilegym.envs.pile_on.deals import numbered_deal

    if deal is not None:
        piles = numbered_deal(deal, **table)
    elif board == "-":
        piles = read_board(sys.stdin.buffer, spaces)
    else:
        with user_path(str(board)).open("rb") as stream:
            piles = read_board(stream, spaces)
    moves = agents.solve(piles, **search)
    result = {"piles": piles, "solvable": moves is not None, "optimal": optimal, "moves": moves}
    (shared.print_json if as_json else _print_solution)(result)


def _print_solution(result: dict[str, Any]) -> None:
    from pilegym.envs.core.cards import RANKS, rank_names
    from pilegym.envs.pile_on.render.text import compact

    piles = [list(pile) for pile in result["piles"]]
    print(compact(piles))
    if not result["solvable"]:
        print("Unsolvable: no sequence of moves wins.")
        return
    shortest = ", and no fewer" if result["optimal"] else ""
    print(f"Solvable in {len(result['moves'])} moves{shortest}. Places count from 0.")
    names = rank_names(highest := max(chain(*piles)))
    between, width = ("", 3) if highest <= RANKS else (" ", 8)
    for number, (source, target, count) in enumerate(result["moves"], 1):
        cards = [piles[source].pop() for _ in range(count)]
        piles[target] += cards
        moved = between.join(names[rank] for rank in cards)
        print(f"{number:>3}. {moved:<{width}} from {source:>2} to {target:>2}")


def _print_census(result: dict[str, Any]) -> None:
    solvable, deals = result["solvable"], result["deals"]
    print(
        f"{solvable:,} of {deals:,} deals are solvable ({solvable / deals:.4%}) "
        f"with ranks={result['ranks']}, spaces={result['spaces']}, capacity={result['capacity']}."
    )
    if result["undecided"]:
        print(f"Another {result['undecided']:,} are undecided: a higher --limit may settle them.")
    rarer = "solvable" if 2 * solvable < deals else "unsolvable"
    if result[f"first_{rarer}"]:
        print(f"The first {rarer}: {', '.join(map(str, result[f'first_{rarer}']))}")
    if result.get("mean_shortest") is not None:
        print(f"A shortest win takes {result['mean_shortest']:.2f} moves on average.")
