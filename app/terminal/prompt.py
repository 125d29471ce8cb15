"""Reading what a player types, slips included."""

import contextlib
import difflib
import io
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping

from pilegym.envs.core import colour
from pilegym.train.io.tables import printable

QUIT = {"quit": "quit", "exit": "quit"}
HELP = {"help": "help", "?": "help"}

# Any punctuation parts words, as in 3-13; but a minus sign after no number stays with its own.
_WORD = re.compile(r"(?<![0-9])(?<![0-9] )-[0-9]+|[^\W_]+|^\?$")


def typed_words() -> Iterator[list[str]]:
    """The words of each line that has any."""
    return filter(None, map(_WORD.findall, typed_lines()))


def typed_lines() -> Iterator[str]:
    """Each line that is not blank, in lower case and with single spaces, until the input ends."""
    if sys.stdin is None:
        return
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    keyboard = sys.stdin.isatty()
    if keyboard:
        with contextlib.suppress(ImportError):  # Windows edits lines by itself
            import readline  # noqa: F401
    while True:
        try:
            line = input("> ")  # Rich prints its prompt apart, so editing the line would erase it
        except EOFError:
            print()
            return
        line = " ".join(unicodedata.normalize("NFKC", line).lower().split())
        if not keyboard:  # a transcript shows what was answered
            colour.show(printable(line))
        if line:
            yield line


def command(word: str, commands: Mapping[str, str], advice: str) -> str:
    """What `word` means: it is one of `commands`, or the start of one, where the first wins."""
    for name, meaning in commands.items():
        if name.startswith(word):
            return meaning
    close = difflib.get_close_matches(word, commands, n=1)
    guess = f"did you mean {close[0]}?" if close else f"{advice}, or type help."
    raise ValueError(f"I don't know {word[:20]!r}: {guess}")


def complain(error: ValueError) -> None:
    message = str(error)
    stop = "" if message.endswith((".", "?")) else "."
    colour.show(colour.paint(f"{message[0].upper()}{message[1:]}{stop}", "red"))
