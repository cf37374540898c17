"""`keystate prefs`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App

from keystate.cli.describe import describe_survey
from keystate.cli.session import (
    FLAGS,
    JsonFlag,
    Named,
    NameOption,
    connected,
    emit,
    emit_list,
    emit_one,
    emit_written,
)
from keystate.cli.storage import delete_each
from keystate.client.client import Client
from keystate.specs.options import GenerateOptions, LabelOptions

app = App(name="prefs", help="Generate, import, export, list and delete preferences.")


@app.command
def generate(
    dataset: Named,
    /,
    *,
    name: NameOption,
    options: Annotated[GenerateOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    """Sample pairs of segments, and label them from the dataset's own rewards."""
    with connected() as client:
        preferences = client.generate_preferences(dataset, name=name, **dict(options or {}))
    emit_one(preferences, as_json=as_json)


@app.command(name="import")
def import_(
    file: Path,
    /,
    *,
    name: NameOption,
    dataset: str | None = None,
    options: Annotated[LabelOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    """Import labels.

    Args:
        file: A CSV or xlsx sheet with the columns episode_a, start_a, episode_b, start_b, length and
            preferred; an IPL npz file; or a folder of Preference Transformer's or Uni-RLHF's files.
        dataset: The dataset that the labels refer to. An IPL file needs none.
    """
    with connected() as client:
        preferences = client.import_preferences(file, name=name, dataset=dataset, **dict(options or {}))
    emit_one(preferences, as_json=as_json)


@app.command
def export(preferences: Named, /, *, out: Path, as_json: JsonFlag = False) -> None:
    """Write every label to a sheet.

    Args:
        out: A new .csv file.
    """
    with connected() as client:
        written = client.export_preferences(preferences, out)
    emit_written(written, out, as_json=as_json)


@app.command(name="list")
def list_(*, as_json: JsonFlag = False) -> None:
    """List the sets of preferences that have names."""
    with connected() as client:
        found = list(client.list_preferences())
    rows = [
        (
            each.name,
            f"{each.pairs:,}",
            f"{each.ties:,}",
            "generated" if each.synthetic else "people" if each.active else "imported",
        )
        for each in found
    ]
    emit_list("preferences", found, ("Name", "Pairs", "Ties", "Origin"), rows, as_json=as_json)


@app.command
def show(preferences: Named, /, *, as_json: JsonFlag = False) -> None:
    """Describe a set of preferences."""
    with connected() as client:
        found = client.preferences(preferences)
    emit_one(found, as_json=as_json)


@app.command
def report(name: str, /, *, as_json: JsonFlag = False) -> None:
    """Report on answers from `keystate label`: who gave them, their agreement, and the blind check."""
    with connected() as client:
        found = client.surveys.report(name)
    emit(found.model_dump(mode="json"), describe_survey(found), as_json=as_json)


@app.command
def delete(*names: str, as_json: JsonFlag = False) -> None:
    """Delete names. The data stays for whatever refers to it, and otherwise until `storage collect`."""
    delete_each(names, Client.preferences, Client.delete_preferences, as_json=as_json)
