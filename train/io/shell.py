"""Commands as a user would type them."""

import shlex
import subprocess
import sys
from collections.abc import Sequence


def shell_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
