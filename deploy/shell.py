"""Other programs, and the variables given to `make`."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

DEPLOY = Path(__file__).parent
ROOT = DEPLOY.parent


def variable(name: str, default: str = "") -> str:
    return os.environ.get(name) or default


def switch(name: str, *, default: bool) -> bool:
    given = variable(name, str(default)).lower()
    if given not in ("1", "true", "yes", "0", "false", "no"):
        sys.exit(f"{name} cannot be {given!r}. Give 1 or 0.")
    return given in ("1", "true", "yes")


def require(program: str, purpose: str) -> None:
    if not shutil.which(program):
        sys.exit(f"{program} is needed {purpose}, and is not on the PATH. Install it.")


def run(*command: str | Path) -> None:
    """With its output shown. A failure ends this program."""
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(f"This failed: {shlex.join(map(str, command))}")


def output(*command: str | Path, failure: str | None) -> str | None:
    """If the command fails, `failure` and its own words end this program; without one, the result is None."""
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if result.returncode and failure:
        sys.exit(f"{failure}\n{result.stderr.strip()}")
    return None if result.returncode else result.stdout.strip()
