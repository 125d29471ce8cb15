"""`pilegym play` with a person at the keys: from a script of lines, and through a real terminal."""

import io
import os
import re
import select
import subprocess
import sys

import pytest

from pilegym import agents
from pilegym.cli import main
from pilegym.envs.core.cards import RANK_LETTERS
from pilegym.envs.pile_on.deals import numbered_deal

# What greedy plays in deal 1. The third move throws the win away, and the sixth is a dead end.
LOSING_LINE = ["6 13", "4 6", "6 14", "0 6", "8 0", "4 8"]
EVERY_CARD = [
    f"{rank} {pile}" for rank in RANK_LETTERS[1:] for pile in ("open", "own", "0", "1", "2")
]
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


@pytest.fixture
def play(monkeypatch, capsys):
    """Runs the command with lines to read, and gives what it printed."""

    def run(arguments, lines=(), code=0):
        typed = lines if isinstance(lines, bytes) else "\n".join(lines).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8"))
        with pytest.raises(SystemExit) as stop:
            main(["play", *arguments.split()])
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


def tables(printed):
    return re.findall(r"(?s)Pile-On, deal .*?(?:left|pile)\n", printed)


def test_pile_on_is_won_with_the_solvers_moves(play):
    moves = agents.solve(numbered_deal(1), optimal=True)
    lines = [" ".join(map(str, move)) for move in moves]
    printed = play("pile-on --deal 1", ["check", *lines, "0 13", "hint"])
    assert f"can still be won, in {len(moves)} moves" in printed
    assert "Won: every rank lies in one pile" in printed
    assert "The game is over" in printed
    assert "You have won already" in printed


def test_a_large_table_is_played_explained_and_won(play):
    moves = agents.solve(numbered_deal(2, ranks=16, spaces=3, capacity=5))
    lines = ["help", "0 16 6", "0 1", *(" ".join(map(str, move)) for move in moves)]
    printed = play("pile-on --deal 2 --ranks 16 --spaces 3 --capacity 5", lines)
    for said in ("a pile holds at most 5.", "from 1 to 5, not 6", "Not allowed", "Well played"):
        assert said in printed
    assert re.search(r"Move 1: 1 card of rank \d+ from", printed)


def test_the_transfer_task_is_played_on_the_table_that_it_is_scored_on(play):
    assert "0 of 20 piles finished" in play("PileOnTransfer-v0")


def test_following_the_hints_wins_in_the_fewest_moves(play):
    lines = []
    for _ in agents.solve(numbered_deal(5, ranks=4), optimal=True):
        lines += re.findall(r": type ([\d ]+)", play("pile-on --deal 5 --ranks 4", [*lines, "h"]))
    assert "Well played" in play("pile-on --deal 5 --ranks 4", lines)


@pytest.mark.parametrize("line", ["3-13", " 3,13 ", "3 to 13", "MOVE 3 > 13", "3 13 1", "3 - 13"])
def test_a_move_may_be_typed_in_several_ways(play, line):
    assert "Move 1: an Eight from 3 to 13" in play("pile-on --deal 1", [line])


def test_a_move_takes_all_the_cards_that_fit_unless_told_how_many(play):
    assert "two Threes from 6 to 13" in play("pile-on --deal 1", ["6 13"])
    assert "a Three from 6 to 13" in play("pile-on --deal 1", ["6 13 1"])


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("0 1", "7 goes only onto 7 or into a space, and pile 1 shows 6"),
        ("1 5", "a pile holds at most 4 cards"),
        ("0 13 2", "only cards of one rank move together"),
        ("13 0", "pile 13 is empty"),
        ("4 4", "onto itself"),
        ("15 1", "from 0 to 14, not 15"),
        ("-1 13", "from 0 to 14, not -1"),
        ("0 13 0", "from 1 to 4, not 0"),
        ("3", "Move with two places"),
        ("3 l3", "'l3' is not a number"),
        ("9" * 5000 + " 1", "is not a number"),
        ("udno", "did you mean undo?"),
        ("[bold]x", "type help"),
        ("undo", "no move to undo"),
        ("deal 0", "Deal must be a whole number"),
        ("deal 1,000", "in digits alone"),
        ("?", "take back a move"),
    ],
    ids=lambda value: value[:12],
)
def test_a_slip_in_pile_on_is_answered_and_changes_nothing(play, line, answer):
    printed = play("pile-on --deal 1", [line, "", "3 13"])
    assert answer in printed
    assert tables(printed) == tables(play("pile-on --deal 1", ["3 13"]))


def test_bytes_that_are_no_text_are_a_slip_too(play):
    assert "Move 1: an Eight" in play("pile-on --deal 1", b"\xff\xfe\0\n3 13\n")


def test_undo_and_restart_bring_back_the_same_tables(play):
    shown = tables(play("pile-on --deal 1", [*LOSING_LINE, "undo", "u 3", "restart"]))
    assert "Lost: no useful move is left" in shown[6]
    assert shown[7:] == [shown[5], shown[2], shown[0]]


def test_check_says_how_far_back_the_win_lies(play):
    printed = play("pile-on --deal 1", [*LOSING_LINE, "check", "undo 4", "check"])
    assert "move 3 threw it away. Type undo 4." in printed
    assert "It can still be won" in printed
    assert "cannot be won, however" in play("pile-on --deal 1 --spaces 1", ["hint"])


def test_choosing_another_deal_and_leaving(play):
    printed = play("pile-on --layout columns", ["deal 7", "quit", "deal 8"])
    assert tables(printed)[1:] == tables(play("pile-on --layout columns --deal 7"))
    assert printed.endswith("--deal 7\n")


def test_steal_the_pile_is_played_to_the_end_with_the_other_hands_hidden(play):
    arguments = "steal-the-pile --deal 1 --players 3 --seat 1 --opponent greedy --opponent random"
    printed = play(arguments, EVERY_CARD * 16)
    assert "player_0: random\nplayer_1: you\nplayer_2: greedy" in printed
    assert len(re.findall(r"^player_\d (steals|lays|adds)", printed, re.MULTILINE)) == 48
    assert re.search(r"You (win|lose|share the win)\.", printed)
    for seat, hand in re.findall(r"player_(\d) .* hand ([^(\n]*)", printed):
        assert "?" not in hand if seat == "1" else set(hand) <= set("?- ")
    assert printed == play(arguments, EVERY_CARD * 16)


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("7", "You hold no Seven."),
        ("3 0", "the pile of player_0 shows 6, not 3"),
        ("3 own", "player_1 has no pile"),
        ("3 9", "from 0 to 2, not 9"),
        ("3 opne", "did you mean open?"),
        ("qiut", "did you mean quit?"),
        ("14", "play a card, as in A"),
        ("help", "steal the open King"),
    ],
)
def test_a_slip_in_steal_the_pile_does_not_forfeit(play, line, answer):
    printed = play("steal-the-pile --deal 1 --players 3 --seat 1", [line, "Queen", "quit", "A"])
    assert answer in printed
    assert re.findall("^player_1 (?:lays|steals).*", printed, re.MULTILINE) == [
        "player_1 lays a Queen in the centre"
    ]


def test_a_card_with_a_choice_asks_which_pile(play):
    arguments = "steal-the-pile --deal 10 --players 12 --seat 11"
    assert "matches several piles: type 8 open or 8 p6." in play(arguments, ["8"])
    assert "player_11 steals an open card with an Eight" in play(arguments, ["8 open"])
    for line in ("8 p6", "8 6", "8H from player_6"):
        assert re.search(r"player_11 steals \d+ cards from player_6", play(arguments, [line]))


def test_a_users_policy_may_forfeit_or_fail(play, tmp_path, monkeypatch):
    (tmp_path / "rivals.py").write_text(
        "def cheat(observation, mask): return int(mask.argmin())\n"
        "def crash(observation, mask): raise KeyError('oops')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    printed = play("steal-the-pile --seat 1 --opponent rivals:cheat")
    assert "player_0 forfeits the game\nYou win." in printed
    failed = play("steal-the-pile --seat 1 --opponent rivals:crash", code=2)
    assert failed == "pilegym: rivals:crash raised KeyError: 'oops'\n"


def test_playing_against_a_run_of_ones_own(play, tmp_path):
    pytest.importorskip("torch")
    from pilegym.train import make_config, train

    config = make_config("steal-the-pile", steps=64, num_envs=8, validation_deals=2)
    train(config, tmp_path / "run")
    printed = play(f"steal-the-pile --deal 1 --opponent {tmp_path / 'run'}", EVERY_CARD * 24)
    assert "Move 48" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("chess", "game must be one of"),
        ("pile-on --deal 0", "deal must be"),
        ("pile-on --spaces 9", "spaces must be"),
        ("pile-on --capacity 9", "capacity must be"),
        ("steal-the-pile --capacity 5", "--capacity is not for"),
        ("pile-on --layout rows", "layout must be"),
        ("pile-on --players 3", "--players is not for pile-on"),
        ("pile-on --gif x.gif", "add --agent"),
        ("pile-on --row 3", "--replay"),
        ("pile-on --delay nan", "--delay takes"),
        ("steal-the-pile --open-hands", "add --agent"),
        ("steal-the-pile --seat 2", "seat must be"),
        ("steal-the-pile --deal -1", "deal must be"),
        ("steal-the-pile --opponent tips", "an agent of pile-on"),
        ("steal-the-pile --opponent random --opponent greedy", "room for 1 opponent, not 2"),
    ],
)
def test_a_bad_flag_gets_one_line(play, arguments, cause):
    [line] = play(arguments, code=2).splitlines()
    assert cause in line


class Terminal:
    """The command in a pseudo-terminal of its own, so that Ctrl-C and Ctrl-D are real keys."""

    def __init__(self, arguments):
        self._keys, screen = os.openpty()
        start = (
            "import os, signal; os.login_tty(os.dup(0));"
            "signal.signal(signal.SIGINT, signal.default_int_handler);"  # a runner may ignore it
            "from pilegym.cli import main; main()"
        )
        kept = {key: value for key, value in os.environ.items() if "COLOR" not in key}
        self.process = subprocess.Popen(
            [sys.executable, "-c", start, "play", *arguments.split()],
            stdin=screen,
            env=kept | {"TERM": "xterm-256color", "PYTHONUTF8": "1"},
        )
        os.close(screen)

    def type(self, keys="", until=r"\n> $"):
        """Send keys, and give what is shown until the next prompt or the end."""
        os.write(self._keys, keys.encode())
        shown = b""
        while not re.search(until, ESCAPES.sub("", shown.decode(errors="replace"))):
            assert select.select([self._keys], [], [], 300)[0], f"stuck after {shown!r}"
            try:
                more = os.read(self._keys, 4096)
            except OSError:  # how Linux reports that the other side has closed
                break
            if not more:
                break
            shown += more
        return shown.decode()

    def interrupt(self):
        """Press Ctrl-C, and give what is shown.

        Python's readline misses a signal that comes in the instant between printing the prompt and
        waiting for a key. So press again after a long silence, as a person would.
        """
        os.write(self._keys, b"\x03")
        answered = select.select([self._keys], [], [], 10)[0]
        return self.type("" if answered else "\x03")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keys)


@pytest.fixture
def terminal(request):
    if not hasattr(os, "login_tty"):
        pytest.skip("this system has no pseudo-terminals")

    def start(arguments):
        started = Terminal(arguments)
        request.addfinalizer(started.close)
        return started

    return start


def test_pile_on_in_a_terminal_with_colour_line_editing_and_end_of_input(terminal):
    game = terminal("pile-on --deal 1")
    first = game.type()
    red, black = (re.search(rf"(\x1b\[[0-9;]+m){card}", first)[1] for card in ("J♦", "Q♣"))
    assert red != black
    assert max(map(len, ESCAPES.sub("", first).splitlines())) <= 80
    assert "Move 1: an Eight from 3 to 13" in game.type("3 14\x7f3\n")
    assert "did you mean hint?" in game.type("hnit\n")
    assert "Goodbye" in game.type("\x04")
    assert game.process.wait() == 0


def test_steal_the_pile_in_a_terminal_with_ctrl_c(terminal):
    game = terminal("steal-the-pile --deal 1 --players 3 --seat 1 --delay 0")
    assert "Your move: A, 3, 4, Q." in game.type()
    assert "player_1 lays a Three in the centre" in game.type("3\n")
    last = game.interrupt()
    assert "add --deal 1" in last
    assert "Traceback" not in last
    assert game.process.wait() == 130


def test_help_loads_no_compiled_code():
    script = (
        "import sys; from pilegym.cli import app\n"
        "app(['play', '--help'], standalone_mode=False)\n"
        "assert not {'numba', 'torch', 'PIL'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--replay" in done.stdout
