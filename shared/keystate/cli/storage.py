"""`keystate storage`, and what the `delete` commands share."""

from collections.abc import Callable, Sequence
from typing import Annotated

from cyclopts import App
from rich.filesize import decimal

from keystate.cli.session import FLAGS, JsonFlag, connected, emit
from keystate.client.client import Client
from keystate.errors import InvalidInput
from keystate.specs.runs import CollectOptions
from keystate.wording import counted

app = App(name="storage", help="Free the storage that nothing refers to.")

_Call = Callable[[Client, str], object]


def delete_each(given: Sequence[str], find: _Call, delete: _Call, *, as_json: bool) -> None:
    """All are looked up first, so that a typing error in one deletes none."""
    if not (names := list(dict.fromkeys(given))):
        raise InvalidInput("Say what to delete. See --help.")
    with connected() as client:
        for call in (find, delete):
            for name in names:
                call(client, name)
    text = f"Deleted {', '.join(names)}. `keystate storage collect` frees what nothing else refers to."
    emit({"deleted": names}, text, as_json=as_json)


@app.command
def collect(*, options: Annotated[CollectOptions | None, FLAGS] = None, as_json: JsonFlag = False) -> None:
    """Delete the artifacts that no name, report or unfinished run refers to."""
    with connected() as client:
        done = client.collect(**dict(options or {}))
    text = (
        f"{'Would free' if done.dry_run else 'Freed'} {decimal(done.freed_bytes)} "
        f"in {counted(done.artifacts, 'artifact')}\n"
        f"  {decimal(done.needed_bytes)} stay for names, reports and unfinished runs\n"
        f"  {decimal(done.recent_bytes)} stay for now, having been made or used lately (see --keep-minutes)"
    )
    emit(done.model_dump(), text, as_json=as_json)
