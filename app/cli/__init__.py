"""The `pilegym` command: parsing and printing only.

Each command imports its work when it runs, so that `--help` loads no compiled code and no torch.
"""

import os
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from typing import NoReturn

import typer

from pilegym.agents.extras import MissingExtraError
from pilegym.train.io.tables import printable

from . import demo, evaluate, exploit, play, solve, suite, train

app = typer.Typer(
    help="Train, benchmark and play two card games: Pile-On and Steal the Pile.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("demo")(demo.demo)
app.command("train")(train.train)
app.command("eval")(evaluate.evaluate)
app.command("suite")(suite.suite)
app.command("compare")(suite.compare)
app.command("verify")(suite.verify)
app.command("exploit")(exploit.exploit)
app.command("solve")(solve.solve)
app.command("play")(play.play)
app.command("rebuild-sets")(evaluate.rebuild_sets)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. A user's mistake gets one line and exit code 2."""
    given = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            code = app(given or ["--help"], prog_name="pilegym", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, MissingExtraError, BrokenExecutor) as error:
        _fail(str(error))
    except Exception as error:
        # Typer's parsing errors, whose class has moved between its versions
        if not hasattr(error, "format_message"):
            raise
        _fail(error.format_message())
    sys.exit(code or 0)


def _say(message: str) -> None:
    print(f"pilegym: {printable(' '.join(message.split()))}", file=sys.stderr)


def _fail(message: str) -> NoReturn:
    _say(message)
    sys.exit(2)
