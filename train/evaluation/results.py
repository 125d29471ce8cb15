"""The games of an evaluation. Those from a file or a journal are kept only if they replay."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.loading import load, needs_torch, shipped
from ...agents.tracks import check_track
from ...envs.core import checks
from ...envs.core.arrays import Ints
from ...envs.games import find_game
from ..episodes.matches import MAX_SEED, game_numbers, in_order, mask_size
from ..episodes.referee import EFFORTS
from ..episodes.replays import Replayed, replay
from ..games.deal_sets import MAX_DEAL
from ..games.registry import find_setup
from ..games.task import Columns, action_matrix, as_matrix, joined
from ..io.files import locked, real_path
from . import results_file
from .results_file import DAMAGE, Pairing
from .selection import Selection, deal_sets, select, set_label

_AT_ONCE = 10_000  # games in a line, and in a replay
_MASK_BYTES = 2**25  # of the games in a replay


@dataclass
class Results:
    """The games of an evaluation, as far as they have been played.

    Attributes:
        selection: The deals and the table.
        header: `pilegym`, `seed`, `budget`, the names of the `agents`, a list of names for each
            lineup of `opponents`, the `groups` of runs, each name's `identities`, and `extra`.
        parts: Finished games. A journal also keeps those that an earlier call asked for.
    """

    selection: Selection
    header: dict[str, Any]
    parts: dict[Pairing, list[Columns]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.task, _, self.options, _ = self.selection.setup
        self.players = self.task.seats(self.options)

    @property
    def lineups(self) -> dict[Pairing, list[str]]:
        agents, opponents = self.header["agents"], self.header["opponents"]
        return {(agent, ", ".join(each) or None): each for agent in agents for each in opponents}

    @property
    def numbers(self) -> Ints:
        """The games that each pairing plays."""
        return game_numbers(self.selection.numbers, self.players)

    @functools.cached_property
    def _at_once(self) -> int:
        return min(_AT_ONCE, _MASK_BYTES // mask_size(self.task, self.options))

    def missing(self, pairing: Pairing) -> Ints:
        done = [part["_game"] for part in self.parts.get(pairing, ())]
        return self.numbers[~np.isin(self.numbers, np.concatenate(done) if done else [])]

    def games(self) -> dict[Pairing, Columns]:
        """Every game of the evaluation, in the order of its deals."""
        for pairing in self.lineups:
            for game in self.missing(pairing)[:1]:
                raise self._fault(pairing, game, "it is missing, so the evaluation is unfinished")
        return {pairing: in_order(self.parts[pairing], self.numbers) for pairing in self.lineups}

    def verify(self) -> None:
        for pairing, columns in self.games().items():
            for part in chunks(columns, self._at_once):
                self._rerun(pairing, part, self._replay(pairing, part, action_matrix(part)))

    def write(self, path: Path) -> None:
        setup = self.selection.setup
        header = {
            "results": results_file.FORMAT_VERSION,
            "game": self.task.game.name,
            "env": setup.env_id,
            "options": setup.options,
            "form": setup.form,
            "set": self.selection.described["set"],
            "deals": results_file.as_ranges(self.selection.numbers),
        }
        lines = [
            self.line(pairing, part)
            for pairing, parts in self.parts.items()
            for part in chunks(joined(parts), self._at_once)
        ]
        results_file.write(path, header | self.header, lines)

    def line(self, pairing: Pairing, part: Columns) -> str:
        indices = self._replay(pairing, part, action_matrix(part)).indices
        return results_file.line(pairing, part, indices)

    @classmethod
    def read(cls, path: Path, verify: bool) -> "Results":
        with blaming(path):
            header, entries = results_file.read(path)
            if "journal" in header:
                raise ValueError("a journal of format 1 can only be resumed, which upgrades it")
            forms = {form: form == header["form"] for form in find_game(header["env"]).forms}
            given = header["options"] | forms
            setup = find_setup(header["env"], given)
            sets = {set_label(setup, each): name for name, each in deal_sets(setup).items()}
            named = header["set"] and sets[checks.one_of("its set", header["set"], sets)]
            deals = results_file.from_ranges(header["deals"])
            selection = select(header["env"], deals, named, given, stored=True)
            checks.whole_number("seed", header["seed"], 0, MAX_SEED)
            if not (header["agents"] and header["opponents"]):
                raise ValueError("it names no agent, or no opponents")
            for identity in header["identities"].values():
                check_track(identity["track"])
            keys = ("pilegym", "seed", "budget", "agents", "opponents", "groups", "identities")
            results = cls(selection, {key: header[key] for key in (*keys, "extra")})
            results._add(map(results_file.columns, entries), verify)
            return results

    @contextlib.contextmanager
    def journal(self, path: Path, resume: bool) -> Iterator[None]:
        """Take up the games that `path` holds, and make it ready to be appended to."""
        if path.suffix == ".gz":
            raise ValueError(f"a journal grows line by line, so it cannot be gzipped: {path}")
        target = real_path(path)
        busy = f"another evaluation is writing to {path}"
        with locked(target.with_name(f".{target.name}.lock"), busy):
            if path.exists() and path.stat().st_size:
                with blaming(path):
                    header, entries = results_file.read(path)
                    take_up = self._resume_v1 if "journal" in header else self._resume
                    take_up(header, entries, resume)
            self.write(path)
            yield

    def _resume(self, header: dict[str, Any], entries: Iterable[Any], asked: bool) -> None:
        self._check_settings(header, header["form"])
        self._add(map(results_file.columns, entries))
        played = [f", {name}, " for pairing in self.parts for name in pairing]
        for name, stored in header["identities"].items():
            if any(f", {name}, " in lineup for lineup in played):
                if name in self.header["identities"]:
                    _check_identity(name, stored, self.header["identities"][name], asked)
                self.header["identities"].setdefault(name, stored)
        self.header["extra"] = header["extra"]

    def _resume_v1(self, header: dict[str, Any], entries: Iterable[Any], asked: bool) -> None:
        """Format 1 knew agents by name alone, so they are taken to be those of this call.

        It also kept games that no longer count. They are left out, and played again if asked for.
        """
        self._check_settings(header, [*header["forms"], "plain"][0])
        if header["budget"] != self.header["budget"]:
            raise ValueError(f"it has budget = {header['budget']}, not {self.header['budget']}")
        parts = []
        for entry in entries:
            (agent, opponent), stored = entry["pairing"], entry["columns"]
            if not asked:
                raise _unidentified(agent)
            part = {name: np.array(*column) for name, column in stored.items()}
            part["_calls"] = np.zeros(len(part["score"]))
            moves = (np.array(text.split(), np.int64) for text in part["actions"])
            part["actions"] = np.fromiter(moves, object)
            void = part.get("opponent_illegal", np.zeros(len(part["score"]), bool))
            mode = self.header["identities"].get(agent, {}).get("mode")
            if mode == "greedy-until-repeat" and "outcome" in part:  # then it looped, now it won't
                void = part["outcome"] == "timeout"
            if not void.all():
                parts.append(((agent, opponent), {name: part[name][~void] for name in part}))
        self._add(parts)

    def _check_settings(self, header: dict[str, Any], form: str) -> None:
        setup = self.selection.setup
        ours = {"env": setup.env_id, "seed": self.header["seed"], "form": setup.form}
        theirs = header | {"form": form}
        if header["env"] == setup.env_id:
            ours["options"], theirs["options"] = self.options, self.task.options(header["options"])
        for key, value in ours.items():
            if theirs[key] != value:
                raise ValueError(f"it has {key} = {theirs[key]}, not {value}")

    def _add(self, stored: Iterable[tuple[Pairing, Columns]], verify: bool = False) -> None:
        """Replay stored games, and keep them with the columns that this gives."""
        found: dict[Pairing, dict[int, Columns]] = {}
        for pairing, part in stored:
            first = int(part["_game"][0])  # so that a file of repeated lines is refused at once
            if found.setdefault(pairing, {}).setdefault(first, part) is not part:
                raise self._fault(pairing, first, "it is stored twice")
        kept = ("unparsable", "illegal_action", *(f"_{key}" for key in EFFORTS), "_game")
        for pairing, parts in found.items():
            columns = joined(list(parts.values()))
            numbers, counts = np.unique(columns["_game"], return_counts=True)
            for game in numbers[counts > 1]:
                raise self._fault(pairing, game, "it is stored twice")
            checks.whole_numbers("a deal", numbers // self.players, 1, MAX_DEAL)
            for part in chunks(columns, self._at_once):
                indexed = "_moves" in part
                moves = results_file.indices(part["_moves"]) if indexed else action_matrix(part)
                replayed = self._replay(pairing, part, moves, indexed)
                if verify:
                    self._rerun(pairing, part, replayed)
                own = {name: part[name] for name in kept}
                self.parts.setdefault(pairing, []).append(replayed.columns | own)

    def _replay(
        self, pairing: Pairing, part: Columns, moves: Ints, indexed: bool = False
    ) -> Replayed:
        """Raises ValueError for the first game whose moves, end or score do not hold."""
        games, claimed = part["_game"], part["score"]
        replayed = replay(self.task, self.options, games, moves, part["illegal"], indexed=indexed)
        faults, scores = replayed.faults, replayed.columns["score"]
        for row in np.flatnonzero(replayed.columns["illegal"] != part["illegal"]).tolist():
            faults.setdefault(row, "it ends by an opponent's forfeit, on which no score may rest")
        for row in np.flatnonzero(~np.isclose(scores, claimed)).tolist():
            faults.setdefault(
                row, f"its score is {claimed[row]:g}, but its moves give {scores[row]:g}"
            )
        if faults:
            raise self._fault(pairing, games[min(faults)], faults[min(faults)])
        return replayed

    def _rerun(self, pairing: Pairing, part: Columns, replayed: Replayed) -> None:
        """Shipped opponents that need no torch must answer the agent's moves as they did."""
        game, games, lineup = self.task.game, part["_game"], self.lineups.get(pairing)
        if not lineup or any(n not in shipped(game) or needs_torch(game, n) for n in lineup):
            return
        identities = self.header["identities"]
        own = (replayed.movers == (games % self.players)[:, None]) & (replayed.indices >= 0)
        again = replay(
            self.task,
            self.options,
            games,
            as_matrix(replayed.indices[own], own.sum(1)),
            part["illegal"],
            indexed=True,
            seed=self.header["seed"],
            opponents=[load(game, name, budget=identities[name].get("budget")) for name in lineup],
        )
        same = map(np.array_equal, again.columns["actions"], replayed.columns["actions"])
        for number in games[~np.fromiter(same, bool)]:
            raise self._fault(pairing, number, f"{pairing[1]} plays other moves")

    def _fault(self, pairing: Pairing, game: int, cause: str) -> ValueError:
        (agent, opponent), (deal, seat) = pairing, divmod(game, self.players)
        against = f" in seat {seat} against {opponent}" if opponent else ""
        return ValueError(f"the game of {agent}{against} on deal {deal} does not hold: {cause}")


def _check_identity(name: str, stored: dict[str, Any], now: dict[str, Any], asked: bool) -> None:
    """Refuse another player, and unless `asked` one that cannot be told from another."""
    unknown = {"identified", "trained_on_test_deals"}  # which follow from the digest
    if not (stored.get("identified") and now["identified"]):  # without the key, it may be a guess
        unknown.add("digest")
    if "identified" not in stored and stored["budget"] is None:  # a user's was not noted then
        unknown.add("budget")
    for key, value in stored.items():
        if key not in unknown and now.get(key) != value:
            raise ValueError(
                f"its games of {name} were played with {key} = {value}, not {now.get(key)}; give "
                "this agent another name, or start a new journal"
            )
    if not (asked or (now["identified"] and now["digest"] == stored["digest"])):
        raise _unidentified(name)


def _unidentified(name: str) -> ValueError:
    return ValueError(
        f"it holds games of {name}, and no digest shows that the same policy plays now. If it is "
        "the same, pass resume=True (or --resume); if not, start a new journal"
    )


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else f"it is damaged: {error}"
        cause = str(error) if isinstance(error, ValueError) else cause
        raise ValueError(f"{path}: {cause}") from None


def chunks(columns: Columns, size: int) -> Iterator[Columns]:
    for start in range(0, len(columns["_game"]), size):
        yield {name: column[start : start + size] for name, column in columns.items()}
