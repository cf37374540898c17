"""`keystate dataset`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App

from keystate.cli.describe import environment
from keystate.cli.session import (
    FLAGS,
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
from keystate.specs.options import ExportOptions, ImportOptions, RecordOptions

app = App(name="dataset", help="Import, export, record, list and delete datasets.")


@app.command(name="import")
def import_(
    source: str,
    /,
    *,
    name: NameOption,
    options: Annotated[ImportOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    """Import trajectories, and say what was found.

    Args:
        source: A file or folder of Minari, D4RL, DQN Replay, RL Unplugged, robomimic, d3rlpy or imitation,
            an npz file, or a Minari id.
    """
    with connected() as client:
        dataset = client.import_dataset(source, name=name, **dict(options or {}))
    emit_one(dataset, as_json=as_json)


@app.command
def export(
    dataset: Named,
    /,
    *,
    out: Path,
    model: str | None = None,
    options: Annotated[ExportOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a dataset for other tools: as it is, relabelled by a model, or filtered.

    Args:
        out: A new .hdf5 file for D4RL's format, or a new folder for Minari's.
        model: The model whose reward and importance each step gets.
    """
    with connected() as client:
        written = client.export_dataset(dataset, out, model=model, **dict(options or {}))
    emit_written(written, out, as_json=as_json)


@app.command
def record(
    env: str,
    /,
    *,
    name: NameOption,
    policy: Path | None = None,
    options: Annotated[RecordOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    """Record trajectories by playing an environment.

    Args:
        env: A Gymnasium id, such as ALE/Pong-v5 or Hopper-v5.
        policy: A file that `keystate evaluate --policies` wrote. Without one, play is random.
    """
    with connected() as client:
        dataset = client.record_dataset(env, name=name, policy=policy, **dict(options or {}))
    emit_one(dataset, as_json=as_json)


@app.command(name="list")
def list_(*, as_json: JsonFlag = False) -> None:
    """List the datasets that have names."""
    with connected() as client:
        found = list(client.list_datasets())
    rows = [(each.name, f"{each.episodes:,}", f"{each.steps:,}", environment(each)) for each in found]
    emit_list("datasets", found, ("Name", "Episodes", "Steps", "Environment"), rows, as_json=as_json)


@app.command
def show(dataset: Named, /, *, as_json: JsonFlag = False) -> None:
    """Describe a dataset."""
    with connected() as client:
        found = client.dataset(dataset)
    emit_one(found, as_json=as_json)


@app.command
def delete(*names: str, as_json: JsonFlag = False) -> None:
    """Delete names. The data stays for whatever refers to it, and otherwise until `storage collect`."""
    delete_each(names, Client.dataset, Client.delete_dataset, as_json=as_json)
