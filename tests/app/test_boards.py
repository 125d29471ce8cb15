"""Boards as people type them."""

import io
import json
import re
import string
from collections import Counter
from itertools import chain
from pathlib import Path

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilegym.boards import parse_board, read_board

PILES = models.numbered_deal(1)
WORDS = ["".join(models.LETTERS[rank] for rank in pile) for pile in PILES if pile]
OBSERVATION = np.array([pile or [0] * 4 for pile in PILES]).ravel()


def saved(array, **options):
    np.savetxt(text := io.StringIO(), array, **options)
    return text.getvalue()


def table(header, row):
    cells = (",".join(map(str, pile or [""] * 4)) for pile in PILES)
    return "\n".join([header, *(row.format(n=n, cards=each) for n, each in enumerate(cells))])


def with_suits(suits, between=""):
    seen = []
    for word in WORDS:
        cards = []
        for card in word:
            cards.append(card + suits[seen.count(card)])
            seen.append(card)
        yield between.join(cards)


FORMS = {
    "compact": " ".join(WORDS),
    "dashes": " ".join([*WORDS, "-", "-"]),
    "lower case and tens": ",".join(WORDS).lower().replace("t", "10"),
    "semicolons": "; ".join(WORDS),
    "tabs": "\t".join(WORDS),
    "rows": "\n".join(" ".join(WORDS[at : at + 4]) for at in range(0, 13, 4)),
    "lines": "\n\n".join([*WORDS, "-", "-"]),
    "lines of cards": "\n".join(", ".join(word) for word in WORDS),
    "lines of numbers": "\n".join(" ".join(map(str, pile)) or "-" for pile in PILES),
    "labels": "\n".join(f"Pile {n}: {' '.join(word)}" for n, word in enumerate(WORDS, 1)),
    "suit letters": "\n".join(with_suits("CDHS", " ")),
    "suit symbols": " ".join(with_suits("♣♦♥♠")),
    "emoji suits": " ".join(with_suits([suit + "\ufe0f" for suit in "♣♦♥♠"])),
    "cards and piles apart": "; ".join(" ".join(word) for word in WORDS),
    "json numbers": json.dumps(PILES, indent=1),
    "json words": json.dumps(WORDS),
    "json cards": json.dumps({"piles": [list(word) for word in WORDS]}),
    "markdown": f"```json\n{json.dumps(PILES)}\n```",
    "decimals": "\n".join(",".join(f"{rank}.0" for rank in pile) for pile in PILES),
    "any key": json.dumps({"name": "mine", "tubes": PILES}),
    "observation": str(OBSERVATION),
    "observation's repr": repr(OBSERVATION.astype(np.float32)),
    "observation in rows": str(OBSERVATION.reshape(-1, 4)),
    "observation in JSON": json.dumps({"observation": OBSERVATION.tolist()}),
    "savetxt": saved(OBSERVATION),
    "savetxt in rows": saved(OBSERVATION.reshape(-1, 4), delimiter=","),
    "pile numbers": table("pile,bottom,second,third,top", "{n},{cards}"),
    "numbered header": table("pile,1,2,3,4", "{n},{cards}"),
    "printed data frame": table(",0,1,2,3", "{n},{cards}").replace(",", "  "),
    "data frame": table(",0,1,2,3", "{n},{cards}"),
    "notes": table("bottom,second,third,top,note", '{cards},"a hard one, this"'),
    "numbers and notes": table("", "why not,{n},{cards}").replace(",", ";"),
    "bullets": "\n".join(f"- {' '.join(word)}" for word in WORDS),
    "python lists": str([list(word) for word in WORDS]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("title", ["", "Deal 1\n", "My board, 2 spaces:\n\n", "# A hard one\n"])
def test_every_form_reads_alike(form, title):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        for newline in ("\n", "\r\n"):
            data = f"{title}{FORMS[form]}\n".replace("\n", newline).encode(encoding)
            assert read_board(io.BytesIO(data)) == PILES


@pytest.mark.parametrize(
    "text", ["A♣2♦A♥2♠ 2♣A♦2♥A♠", "\u200bA2A2 2A2A", "# Колода\nA2A2 2A2A", "“A2A2” “2A2A”"]
)
def test_the_shortest_files_are_decoded_too(text):
    for encoding in ("utf-8", "utf-16", "utf-32", "cp1252", "cp1251"):
        if text.encode(encoding, "ignore").decode(encoding) == text:
            assert read_board(io.BytesIO(text.encode(encoding))) == parse_board("A2A2 2A2A")


@pytest.mark.parametrize("layout", ["fans", "columns"])
@pytest.mark.parametrize("size", [(13, 2, 4), (3, 1, 4), (9, 4, 4), (6, 2, 7), (64, 8, 3)])
def test_what_the_env_shows_is_read_all_through_a_game(layout, size):
    options = dict(zip(("ranks", "spaces", "capacity"), size, strict=True))
    env = gymnasium.make("PileOn-v0", **options, layout=layout, render_mode="ansi")
    observation, info = env.reset(seed=0)
    for _ in range(6):
        for text in (env.render(), str(observation), saved(observation)):
            assert parse_board(text) == models.piles_in(observation)
        observation, *_, info = env.step(info["action_mask"].argmax())


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("[[0,1,0,1],[1,0,1,0],[]]", "'0' is A, '1' is 2"),
        ("0 1 0 1\n1 0 1 0\n-", "'0' is A, '1' is 2"),
        ("[[14,22,14,22],[22,14,22,14],[]]", "'14' is A, '22' is 2"),
        ('{"tubes": [["red","blue","red","blue"],["blue","red","blue","red"],[]]}', "'RED' is A"),
        ("red blue red blue\nblue red blue red", "'BLUE' is 2"),
        ("[[1,2,1,2],[2,1,2,1],[]]", None),
        ("Top 10 deals, from bottom to top\nA2A2 2A2A -", None),
    ],
)
def test_any_labels_are_read_and_a_line_says_how(text, note, capsys):
    assert parse_board(text, 1) == [[1, 2, 1, 2], [2, 1, 2, 1], []]
    said = capsys.readouterr().err
    assert note in said if note else not said


def rows(piles, between=" ", form="{cards}", pad=0):
    cells = (between.join(pile + [""] * (pad - len(pile))) or "-" for pile in piles)
    return "\n".join(form.format(n=n, cards=each) for n, each in enumerate(cells, 1))


LEVEL_FORMS = {
    "json": lambda piles, _: json.dumps({"capacity": len(piles[0]), "tubes": piles}),
    "lines": lambda piles, _: rows(piles),
    "no spaces": lambda piles, _: rows(piles[:-2], ", "),
    "one line": lambda piles, _: rows(piles).replace("\n", " | "),
    "labels": lambda piles, _: rows(piles, form="Tube {n}: {cards}"),
    "header": lambda piles, n: f"bottom,{'middle,' * (n - 2)}top\n" + rows(piles[:-2], ","),
}
NAMES = {
    "numbers": [str(rank) for rank in range(1, 65)],
    "numbers from 0": [str(rank) for rank in range(64)],
    "letters": [*string.ascii_lowercase, *"αβγδεζηθικλμνξπρστυφχψω", *"бгджзийлпфцчшщэ"],
    "colours": [
        tint + hue
        for tint in ("", "pale", "dark", "deep", "light", "neon", "hot", "dull")
        for hue in ("red", "green", "blue", "pink", "teal", "jade", "grey", "tan")
    ],
}


@pytest.mark.parametrize("form", LEVEL_FORMS)
@pytest.mark.parametrize("names", NAMES)
def test_levels_of_any_size_are_read(names, form):
    for ranks, capacity in [(16, 5), (64, 8), (26, 4), (13, 8), (9, 6), (7, 3), (20, 2), (5, 5)]:
        piles = models.numbered_deal(ranks, ranks, 2, capacity)
        text = LEVEL_FORMS[form]([[NAMES[names][r - 1] for r in pile] for pile in piles], capacity)
        for title in ("", "Level 12\n"):
            read = parse_board(title + text)
            assert list(map(len, read)) == list(map(len, piles))
            pairs = set(zip(chain(*read), chain(*piles), strict=True))
            assert len(pairs) == len({rank for rank, _ in pairs}) == ranks
            assert read == piles or names != "numbers"


@pytest.mark.parametrize("form", LEVEL_FORMS)
@pytest.mark.parametrize("names", NAMES)
def test_a_level_with_one_wrong_ball_is_refused(names, form):
    for ranks, capacity in [(16, 5), (64, 8), (9, 6), (7, 3), (20, 2)]:
        piles = models.numbered_deal(ranks, ranks, 2, capacity)
        piles[1][1] = piles[1][1] % ranks + 1
        text = LEVEL_FORMS[form]([[NAMES[names][r - 1] for r in pile] for pile in piles], capacity)
        with pytest.raises(ValueError, match=f"each rank needs {capacity} cards|ranks from 1"):
            parse_board(text)


@pytest.mark.parametrize(("ranks", "capacity"), [(13, 4), (16, 5), (9, 3)])
def test_pile_numbers_are_never_taken_for_a_further_card(ranks, capacity):
    piles = models.numbered_deal(1, ranks, 2, capacity)
    cells = [list(map(str, pile)) for pile in piles]
    assert parse_board(rows(cells, ",", "{n},{cards}", capacity)) == piles
    doubtful = rows(cells[:-2], ",", "{n},{cards}")
    assert parse_board("tube,balls\n" + doubtful) == piles
    if (ranks, capacity + 1) != (9, 4):
        with pytest.raises(ValueError, match=f"with {capacity} or {capacity + 1} cards a pile"):
            parse_board(doubtful)


def test_the_level_in_the_manual_is_read():
    page = (Path(__file__).parents[2] / "docs" / "solver.md").read_text("utf-8")
    boards = [parse_board(block) for block in re.findall(r"(?s)```text\n(.*?)```", page)]
    assert [(len(piles), len(piles[0])) for piles in boards] == [(15, 4), (5, 5)]


def test_two_decks_and_numbers_that_look_like_joined_cards(capsys):
    assert parse_board("AH2HAH2HAS 2SAS2S2CAC") == [[1, 2, 1, 2, 1], [2, 1, 2, 2, 1], [], []]
    assert parse_board("[[22,33,22,33],[33,22,33,22],[]]") == [[1, 2, 1, 2], [2, 1, 2, 1], []]
    assert parse_board("A2A2 2A2A A2A2 2A2A -")[-1] == []
    assert "each rank has 8 cards" in capsys.readouterr().err


def test_four_zeros_on_top_are_padding_and_a_line_says_so(capsys):
    assert parse_board("[[1,2,1,0],[2,1,2,0],[2,1,0,0],[]]") == [[1, 2, 1], [2, 1, 2], [2, 1], []]
    assert "zeros are read as empty slots" in capsys.readouterr().err


def test_spaces_and_short_piles():
    assert parse_board("A2A2 2A2A", spaces=1) == [[1, 2, 1, 2], [2, 1, 2, 1], []]
    assert parse_board("A2A2 - 2A2A") == [[1, 2, 1, 2], [], [2, 1, 2, 1]]
    assert parse_board("1,2,1,2,easy\n2,1,2,1,hard", 1) == [[1, 2, 1, 2], [2, 1, 2, 1], []]
    assert parse_board("A2A 2A2A 2") == [[1, 2, 1], [2, 1, 2, 1], [2], []]
    assert parse_board("A 2 A\n2 A 2 A\n2\n") == [[1, 2, 1], [2, 1, 2, 1], [2], []]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no cards"),
        ("A2A2 2X2A", "'X' in '2X2A'"),
        ("A2X2\n2A2A", "line 1"),
        ("A2A22 A2A", "pile 0 has 5 cards"),
        ("A2A2 2A22", "3 of rank A, 5 of rank 2"),
        ("1212 2121", "write A, J, Q and K"),
        ("AH2CAH2D 2HAS2SAC", "AH is in pile 0"),
        ("A 2 A 2 2 A 2 A", "unclear where its piles end"),
        ("A2A2 2A2A" + " -" * 9, "3 to 10 places"),
        ('{"piles": [[1, 2]', "JSON"),
        ('{"board": 1}', "piles"),
        ('{"one": [[1]], "other": [[2]]}', "2 lists"),
        ("top,third,second,bottom\n1,2,1,2\n2,1,2,1", "line 1 .* not top first"),
        ("second;bottom;third;top\n1;2;1;2\n2;1;2;1", "line 1 .* not top first"),
        ("pile,top,b,c,d\n0,1,2,1,2\n1,2,1,2,1", "line 1 .* not top first"),
        ("top third second bottom\n1 2 1 2\n2 1 2 1", "line 1 .* not top first"),
        ("card 4,card 3,card 2,card 1\n1,2,1,2\n2,1,2,1", "line 1 .* not top first"),
        ("Mine\n# from top to bottom\nA2A2 2A2A", "line 2 .* not top first"),
        ("1 2 1 2\n- - 1 2\n- - 2 1", "line 2 .* not top first"),
        ("1,2,1,2\n,,1,2\n,,2,1", "line 2 .* not top first"),
        ("[[1,2,1,2],[0,0,1,2],[0,0,2,1]]", "pile 1 .* not top first"),
        ("[[1,2,1,2],[null,null,1,2],[null,null,2,1]]", "pile 1 .* not top first"),
        ('[["x","y","x","y"],["","","x","y"],["","","y","x"]]', "pile 1 .* not top first"),
        ('{"capacity": 4, "piles": [[1,2,1,2],[2,1,2,1],[1,2],[]]}', "capacity of 4, but .* 5"),
        ("top,b,c,d,bottom\nx,y,x,y,x\ny,x,y,x,y", "line 1 .* not top first"),
        ("red,blue,red\n,,blue\n,red,blue", "line 2 .* not top first"),
        ("0,1,2,1,2\n1,,,1,2\n2,,,2,1", "line 2 .* not top first"),
        ("rde blue red blue\nblue red blue red\npink pink pink pink", "1 of 'RDE', 3 of 'RED'"),
        ("-----\nA2A2A\n2A2A2\n-----", "a rule or a space"),
        (str([[1, 2] * 4 + [1], [2, 1] * 4 + [2], []]), "9 cards"),
        ("red blue red blue\nblue red blue blue", "3 of 'RED', 5 of 'BLUE'"),
        ("red blue red blue red\nblue red blue", "line 1 has 5 separate cards"),
        (json.dumps([PILES, PILES]), "not read: a board is one list of piles"),
        (json.dumps([{"tubes": PILES}] * 2, indent=1), "not read: a board is"),
        (json.dumps([{"colours": pile} for pile in PILES]), "not read: a board is"),
        (json.dumps({"levels": [{"tubes": PILES}]}), "not read: a board is"),
        (f"{json.dumps({'piles': PILES})}\n" * 2, "more after the first JSON value"),
        ("4\nRGRG\nGRGR", "line 2: 'RGRG' is not a card"),
        ("RGRG\nGRGR", "line 1: 'RGRG' is not a card"),
        (str([[n, (n + 1) % 65] * 2 for n in range(65)]), "65 ranks; a table has at most 64"),
        ("1 2 1 2\n2 1 2 14\n3 3 3 3", "1 of '14', 3 of '1'"),
        ("1,2,oops,2\n2,1,2,1", "line 1 was taken for a title"),
        ("NaN,2,1,2\n2,1,2,1", "line 1 has 'NAN'"),
        ("1,2,1,2\n#REF!,1,2,1", "line 2 has '#REF!'"),
        ("1,2,1,2\n2,1,2,1\n#REF!,#REF!,#REF!,#REF!", "line 3 has '#REF!'"),
        ("1,2,1,2\n2,1,#N/A,1", "line 2"),
        ("pile,a,b,c,d\n0,1,2,1,2\n1,2,1,2,2", "3 of rank A.*column 1 was taken for pile numbers"),
        ("[" * 5000, "JSON"),
    ],
)
def test_a_wrong_board_is_explained(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_board(text)


def test_contradicting_spaces_are_refused():
    with pytest.raises(ValueError, match="makes 1 spaces, but 3"):
        parse_board("A2A2 2A2A -", spaces=3)


def test_endless_input_is_refused_at_once():
    class Endless:
        def read(self, size):
            return b"A" * size

    with pytest.raises(ValueError, match="65,536 bytes"):
        read_board(Endless())


@given(st.binary(max_size=60) | st.text('A2T10 -\n[],"{}:H♥#.', max_size=40).map(str.encode))
def test_any_input_gives_a_board_or_a_value_error(data):
    try:
        piles = read_board(io.BytesIO(data))
    except ValueError:
        return
    assert len(set(Counter(chain(*piles)).values())) == 1


def test_the_command_reads_files_and_standard_input(command, tmp_path, monkeypatch):
    (tmp_path / "board.txt").write_text(FORMS["lines"], "utf-16")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["compact"].encode())))
    for source in (tmp_path / "board.txt", "-"):
        assert json.loads(command("solve", source, "--json")[1])["piles"] == PILES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4 2\nRGRG\nGRGR\n", "line 2: 'RGRG' is not a card"),
        ("tubes:\n- [red, green, red, green]\n- []\n", "pile 0 has 4 cards"),
        ("#f00 #0f0 #f00 #0f0\n#0f0 #f00 #0f0 #f00\n", "line 1 has '#f00"),
        ("[[1, 2, 1, 2], [2, 1, 2, 1], []]\n" * 2, "more after the first JSON value"),
    ],
)
def test_a_level_file_of_another_program_is_refused_for_its_true_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_board(text)
