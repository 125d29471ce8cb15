"""Watching an agent, replaying the games of an evaluation's CSV, and saving them as GIFs."""

import csv
import io
import re

import numpy as np
import pytest
from PIL import Image
from support import SAMPLES

from pilegym.cli import main
from pilegym.train import evaluate
from pilegym.train.episodes.playback import Playback
from pilegym.train.evaluation.games_csv import read_game

PILE_ON = SAMPLES / "pile_on_games.csv"
STEAL_THE_PILE = PILE_ON.with_name("steal_the_pile_games.csv")


@pytest.fixture
def watch(capsys):
    """Runs the command, and gives what it printed."""

    def run(arguments, *paths, code=0):
        with pytest.raises(SystemExit) as stop:
            main(["play", *arguments.split(), *map(str, paths)])
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        assert not code or len(printed.err.splitlines()) == 1
        return printed.err if code else printed.out

    return run


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def saved(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def edited(tmp_path, sample, **cells):
    path = tmp_path / "edited.csv"
    path.write_text(saved([rows_of(sample)[0] | cells]))
    return path


@pytest.mark.parametrize(
    ("sample", "row", "closing"),
    [
        (PILE_ON, 1, "Lost after 6 moves. Move 3 threw the win away."),
        (PILE_ON, 2, "Won in 44 moves."),
        (PILE_ON, 3, "Move 2 was illegal. The game could still be won."),
        (PILE_ON, 5, "Out of time after 200 moves. The game could still be won."),
        (STEAL_THE_PILE, 1, "Lost with 9 cards against 33."),
        (STEAL_THE_PILE, 3, "Won with 49 cards against 1."),
        (STEAL_THE_PILE, 5, "Move 8 was illegal: player_1 forfeits."),
    ],
)
def test_the_samples_open_without_their_policies(watch, sample, row, closing):
    game = rows_of(sample)[0]["game"]
    assert watch(f"{game} --row {row} --replay", sample).endswith(f"\n{closing}\n")


def test_the_losing_move_is_pointed_out_where_it_is_made(watch):
    tables = watch("pile-on --replay", PILE_ON).split("Row 1, deal 1: greedy")[1:]
    assert ["throws the win away" in table for table in tables] == [n == 3 for n in range(7)]


def test_the_default_row_is_the_first_lost_game(tmp_path):
    path = tmp_path / "games.csv"
    path.write_text(saved(rows_of(PILE_ON)[1:]))
    assert read_game(path).row == 3
    path.write_text(saved(rows_of(STEAL_THE_PILE)[1:3]))
    assert read_game(path).row == 2


def wild(observation, mask):
    """Now and then plays an action outside the space."""
    return 10**6 if observation.sum() % 1 > 0.8 else int(mask.argmax())


@pytest.mark.parametrize("options", [{}, {"ranks": 2, "spaces": 1}, {"spaces": 1}])
def test_replays_of_pile_on_agree_with_the_evaluation(tmp_path, options):
    path = tmp_path / "games.csv"
    evaluate("pile-on", {"=tips": "tips", "any": "random"}, deals=8, **options).write_csv(path)
    for row in rows_of(path):
        shown = Playback(read_game(path, int(row["row"])))
        assert shown.length == int(row["moves"]) + 1
        assert shown.closing.startswith("Won") == (row["outcome"] == "won")
        assert ("cannot be won" in shown.closing) == (row["solvable"] == "0")
        assert "".join(re.findall(r"Move (\d+) threw", shown.closing)) == row["losing_move"]
        assert shown.title.endswith((": =tips", ": any"))


@pytest.mark.parametrize(("agent", "deals"), [("random", range(1, 2)), (wild, range(9000, 9002))])
@pytest.mark.parametrize("players", [2, 12])
def test_replays_of_steal_the_pile_agree_with_the_evaluation(tmp_path, players, agent, deals):
    path = tmp_path / "games.csv"
    result = evaluate("steal-the-pile", agent, opponents="greedy", deals=deals, players=players)
    result.write_csv(path)
    assert any(row["offender"] for row in rows_of(path)) == (agent is wild)
    for row in rows_of(path):
        closing = Playback(read_game(path, int(row["row"]))).closing
        if row["offender"]:
            assert closing.endswith(f"player_{row['offender']} forfeits.")
        else:
            assert f"with {row['cards']} card" in closing
            assert closing.startswith({"0.0": "Lost", "1.0": "Won"}.get(row["score"], "Tied"))


@pytest.mark.parametrize(
    ("game", "settings", "flags", "row"),
    [
        ("pile-on", {"mask": "useful", "ranks": 6}, "--mask useful --ranks 6", 2),
        ("steal-the-pile", {"players": 3}, "--players 3 --seat 1", 5),
    ],
)
def test_a_watched_agent_plays_the_game_of_the_evaluation(
    watch, tmp_path, game, settings, flags, row
):
    path = tmp_path / "games.csv"
    evaluate(game, "random", deals=2, seed=7, **settings).save(path)
    live = watch(f"{game} --agent random --deal 2 --seed 7 {flags}")
    assert live == watch(f"{game} --row {row} --replay", path).replace(f"Row {row}, deal", "Deal")


def test_other_hands_are_hidden_unless_opened(watch):
    assert "??" in watch("steal-the-pile --row 4 --replay", STEAL_THE_PILE)
    assert "??" not in watch("steal-the-pile --row 4 --open-hands --replay", STEAL_THE_PILE)


@pytest.mark.parametrize(("sample", "row", "noted"), [(PILE_ON, 1, 3), (STEAL_THE_PILE, 6, 6)])
def test_a_gif_has_every_position_and_pauses_on_the_fatal_move(watch, tmp_path, sample, row, noted):
    path, shown = tmp_path / "new" / "game.gif", Playback(read_game(sample, row))
    game = rows_of(sample)[0]["game"]
    printed = watch(f"{game} --row {row} --delay 0.25 --replay", sample, "--gif", path)
    assert printed == f"{shown.title}\n{shown.closing}\nSaved as {path}\n"
    with Image.open(path) as gif:
        assert gif.n_frames == shown.length == 7
        for index in range(shown.length):
            gif.seek(index)
            table = shown.draw(index, "rgb_array")
            assert np.abs(np.asarray(gif.convert("RGB"), int)[-len(table) :] - table).mean() < 2
            assert gif.info["duration"] == (3000 if index in (noted, 6) else 250)


def test_a_gif_replaces_no_file_unasked(watch, tmp_path):
    path = tmp_path / "game.gif"
    path.write_text("precious")
    arguments = "pile-on --agent greedy --deal 1 --ranks 3 --layout columns"
    assert "--overwrite" in watch(f"{arguments} --gif", path, code=2)
    assert path.read_text() == "precious"
    watch(f"{arguments} --overwrite --gif", path)
    assert path.read_bytes().startswith(b"GIF89a")


def test_a_gif_of_a_large_table_is_saved_unless_it_is_too_long(watch, tmp_path, monkeypatch):
    path, arguments = tmp_path / "game.gif", "PileOn20x2-v0 --agent greedy --deal 2 --gif"
    with monkeypatch.context() as patch:
        patch.setattr("pilegym.train.episodes.playback._MOST_PIXELS", 10**6)
        assert "too many for a GIF" in watch(arguments, path, code=2)
    assert not path.exists()
    moves = int(re.search(r"(\d+) moves", watch(arguments, path))[1])
    with Image.open(path) as gif:
        assert gif.n_frames == moves + 1


def numbers_as(rows, spell):
    def cell(name, value):
        return spell(value) if name != "actions" and re.fullmatch(r"[\d.]+", value) else value

    return [{name: cell(name, value) for name, value in row.items()} for row in rows]


RESAVED = {
    "byte order mark": lambda rows: saved(rows).encode("utf-8-sig"),
    "unicode text": lambda rows: saved(rows, delimiter="\t").encode("utf-16"),
    "quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL, lineterminator="\r").encode(),
    "decimal commas": lambda rows: saved(
        numbers_as(rows, lambda value: f"{float(value):.2f}".replace(".", ",")), delimiter=";"
    ).encode(),
    "title and total": lambda rows: f"sep=,\nRésultats,,\n\n{saved(rows)},,\nTotal,6\n".encode(
        "cp1252"
    ),
    "sorted": lambda rows: saved(
        [{f" {name.title()}": row[name] for name in sorted(row)} for row in rows[::-1]]
    ).encode(),
    "words for flags": lambda rows: saved(
        [row | {"illegal": str(row["illegal"] == "1").upper()} for row in rows]
    ).encode(),
}


@pytest.mark.parametrize("sample", [PILE_ON, STEAL_THE_PILE], ids=lambda path: path.stem)
@pytest.mark.parametrize("way", RESAVED)
def test_a_file_from_a_spreadsheet_reads_like_a_clean_one(tmp_path, sample, way):
    path = tmp_path / "resaved.csv"
    path.write_bytes(RESAVED[way](rows_of(sample)))
    for row in range(1, 7):
        assert read_game(path, row) == read_game(sample, row)


@pytest.mark.parametrize("spelled", ["12,345", "12.345", "12\u00a0345", "12345.0", "'12345"])
def test_large_numbers_may_be_grouped(tmp_path, spelled):
    assert read_game(edited(tmp_path, PILE_ON, row=spelled), 12345).row == 12345


@pytest.mark.parametrize(
    ("sample", "cells", "cause"),
    [
        (PILE_ON, {"format": "2"}, "has format 2, and this pilegym reads format 1"),
        (PILE_ON, {"env": "PileOn-v1"}, "PileOn-v1"),
        (PILE_ON, {"deal": "1.5"}, "line 2 has '1.5' in deal"),
        (PILE_ON, {"deal": "2"}, "deal 2, is damaged: move 1 is not possible"),
        (PILE_ON, {"score": "#REF!"}, "line 2 has '#REF!' in score"),
        (PILE_ON, {"ranks": "65"}, "ranks must be"),
        (PILE_ON, {"actions": "4.13E+17"}, "'4.13E+17' in actions"),
        (PILE_ON, {"actions": "413 264"}, "move 3 is missing"),
        (PILE_ON, {"score": "1.0"}, "row 1, deal 1, is damaged: the file has score = 1, and"),
        (PILE_ON, {"illegal": "1"}, "move 7 comes after the end"),
        (PILE_ON, {"actions": "413", "illegal": "1"}, "has moves = 6, and its moves give 2"),
        (STEAL_THE_PILE, {"score": "50%"}, "has score = 0.5, and its moves give 0"),
        (STEAL_THE_PILE, {"cards": "30"}, "has cards = 30"),
        (PILE_ON, {"actions": "413", "moves": "1"}, "move 2 is missing"),
        (PILE_ON, {"actions": "900", "moves": "1"}, "move 1 is not possible"),
        (STEAL_THE_PILE, {"set": "steal-the-pile-v2"}, "its set is"),
        (STEAL_THE_PILE, {"seat": "3"}, "seat must be"),
        (STEAL_THE_PILE, {"actions": "20 12"}, "move 3 is missing"),
        (STEAL_THE_PILE, {"actions": "20 999"}, "move 2 is not possible"),
    ],
)
def test_a_damaged_row_is_refused_with_its_cause(watch, tmp_path, sample, cells, cause):
    game = rows_of(sample)[0]["game"]
    assert cause in watch(f"{game} --replay", edited(tmp_path, sample, **cells), code=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("row,format,game\n1,1,pile-on", "needed: actions"),
        ("row,format,game,actions\n", "holds no games"),
        ("row,format,game,actions\n1,1,pile-on,52", "no column 'env'"),
        ("row,format,game,actions\n1,1,pile-on,52\n1,1,pile-on,56", "lines 2 and 3 are both row 1"),
        ("row,format,game,actions\n" + "9" * 200_000, "line 2 is not CSV"),
    ],
    ids=range(6),
)
def test_another_kind_of_file_is_refused_with_its_cause(watch, tmp_path, content, cause):
    (tmp_path / "other.csv").write_text(content)
    assert cause in watch("pile-on --row 1 --replay", tmp_path / "other.csv", code=2)


def test_a_name_from_a_file_stays_text(watch, tmp_path):
    path = edited(tmp_path, PILE_ON, agent="[red]\x1b]0;title\x07" + "long" * 100)
    assert "deal 1: [red]?]0;title?long" in watch("pile-on --replay", path)
    assert "Saved" in watch("pile-on --replay", path, "--gif", tmp_path / "game.gif")


@pytest.mark.parametrize(
    ("arguments", "path", "cause"),
    [
        ("pile-on --row 7 --replay", PILE_ON, "no row 7; its rows are 1 to 6"),
        ("steal-the-pile --replay", PILE_ON, "holds games of pile-on"),
        ("pile-on --deal 2 --replay", PILE_ON, "--deal does not go with --replay"),
        ("pile-on --replay", "missing.csv", "No such file"),
        ("pile-on --agent greedy --gif", "game.png", "ends in .gif"),
        ("pile-on --agent", "nobody", "no agent or file is named 'nobody'"),
        ("pile-on --agent greedy --mask", "all", "mask must be one of"),
        ("steal-the-pile --agent greedy --seat", 2, "seat must be"),
        ("steal-the-pile -a greedy --opponent random --opponent", "greedy", "room for 1"),
    ],
)
def test_a_bad_flag_gets_one_line(watch, arguments, path, cause):
    error = watch(arguments, path, code=2)
    assert cause in error
    assert "raised" not in error
