"""What every command shares: a client with a progress bar, and the --json flag."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from keystate.cli.describe import describe, table
from keystate.client.client import Client
from keystate.client.runs import OnProgress
from keystate.specs.base import Spec
from keystate.specs.results import Info

_SWITCH = Parameter(negative=(), show_default=False)
JsonFlag = Annotated[bool, _SWITCH, Parameter(name="--json", help="Print one JSON object.")]
DetachFlag = Annotated[bool, _SWITCH, Parameter(help="Print the run's id and leave it running.")]
Named = Annotated[str, Parameter(help="Its name or digest.")]
NameOption = Annotated[str, Parameter(help="What to call the result. If the name is taken, it moves.")]
# Makes a flag of each field of a spec.
FLAGS = Parameter(name="*")

LOG_LINE_SECONDS = 5


@contextmanager
def _live_bar() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda activity, done: bar.update(task, description=activity, completed=min(done, 0.999))


@contextmanager
def _logged_bar() -> Iterator[OnProgress]:
    due = time.monotonic() + LOG_LINE_SECONDS

    def show(activity: str, done: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_LINE_SECONDS
            print(f"[{'#' * round(20 * done):.<20}] {done:4.0%} {activity}", file=sys.stderr, flush=True)

    yield show


@contextmanager
def connected() -> Iterator[Client]:
    """Progress goes to standard error: as a live bar on a terminal, and otherwise as a line now and then."""
    with _live_bar() if sys.stderr.isatty() else _logged_bar() as show, Client(on_progress=show) as client:
        yield client


def emit(fields: dict[str, Any], text: str, *, as_json: bool) -> None:
    print(json.dumps(fields) if as_json else text, flush=True)


def emit_one(info: Info, *, as_json: bool) -> None:
    emit(info.model_dump(mode="json"), describe(info), as_json=as_json)


def emit_written(info: Info, out: Path, *, as_json: bool) -> None:
    emit(info.model_dump(mode="json") | {"out": str(out)}, f"{describe(info)}\nWrote {out}", as_json=as_json)


def emit_list(
    key: str, items: Sequence[Spec], header: Sequence[str], rows: Sequence[Sequence[object]], *, as_json: bool
) -> None:
    fields = {key: [item.model_dump(mode="json") for item in items]}
    emit(fields, table([header, *rows]) if rows else f"No {key} yet.", as_json=as_json)
