"""`keystate train` and `keystate model`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from keystate.cli.describe import accuracy
from keystate.cli.runs import start
from keystate.cli.session import (
    FLAGS,
    DetachFlag,
    JsonFlag,
    Named,
    NameOption,
    connected,
    emit_list,
    emit_one,
    emit_written,
)
from keystate.cli.storage import delete_each
from keystate.client.client import Client
from keystate.specs.options import FitOptions
from keystate.specs.requests import Train

app = App(name="model", help="List, describe, tag, export, import and delete models.")


def train(
    prefs: Named,
    /,
    *,
    name: NameOption,
    options: Annotated[FitOptions | None, FLAGS] = None,
    detach: DetachFlag = False,
    as_json: JsonFlag = False,
) -> None:
    task = Train.checked(preferences=prefs, name=name, **dict(options or {}))
    start(lambda client: client.runs.submit(task, detach=detach), as_json=as_json)


@app.command(name="list")
def list_(*, as_json: JsonFlag = False) -> None:
    """List the models that have names."""
    with connected() as client:
        found = list(client.list_models())
    rows = [
        (
            each.name,
            each.method,
            each.recipe,
            accuracy(each.held_out_accuracy),
            "learned nothing" * each.learned_nothing,
        )
        for each in found
    ]
    emit_list("models", found, ("Name", "Method", "Recipe", "Held-out accuracy", ""), rows, as_json=as_json)


@app.command
def show(model: Named, /, *, as_json: JsonFlag = False) -> None:
    """Describe a model. With --json, that includes each trial of the search."""
    with connected() as client:
        found = client.model(model)
    emit_one(found, as_json=as_json)


@app.command
def tag(
    model: Named,
    name: Annotated[
        str, Parameter(help="The name to give it too, such as prod. If that is taken, it moves.")
    ],
    /,
    *,
    as_json: JsonFlag = False,
) -> None:
    """Point a name at a model. Scoring calls move over to it at once, and none fails."""
    with connected() as client:
        found = client.tag_model(model, name)
    emit_one(found, as_json=as_json)


@app.command
def export(model: Named, /, *, out: Path, as_json: JsonFlag = False) -> None:
    """Write a model as one file, which another keystate can import.

    Args:
        out: A new file, such as model.safetensors.
    """
    with connected() as client:
        written = client.export_model(model, out)
    emit_written(written, out, as_json=as_json)


@app.command(name="import")
def import_(file: Path, /, *, name: NameOption, as_json: JsonFlag = False) -> None:
    """Import a model. It keeps its digest, and gives the same scores.

    Args:
        file: What `keystate model export` wrote.
    """
    with connected() as client:
        found = client.import_model(file, name=name)
    emit_one(found, as_json=as_json)


@app.command
def delete(*names: str, as_json: JsonFlag = False) -> None:
    """Delete names. The data stays for whatever refers to it, and otherwise until `storage collect`."""
    delete_each(names, Client.model, Client.delete_model, as_json=as_json)
