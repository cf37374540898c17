"""`keystate runs`, and following a run for the commands that start one."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from keystate.cli.describe import describe_run, outcome
from keystate.cli.session import DetachFlag, JsonFlag, connected, emit, emit_list
from keystate.cli.storage import delete_each
from keystate.client.client import Client
from keystate.client.files import check_writable
from keystate.errors import InvalidInput
from keystate.specs.results import REPORTED, EvaluationInfo
from keystate.specs.runs import Run

app = App(name="runs", help="List, follow, cancel, resubmit and delete runs.")

ReportFolder = Annotated[Path | None, Parameter(help="A folder for the report: index.html and its data.")]
PolicyFolder = Annotated[
    Path | None, Parameter(help="A folder for the policies: a file for each arm and seed.")
]
RunId = Annotated[str, Parameter(name="ID", help="As --detach or `keystate runs list` printed it.")]


def _emit_run(run: Run, *, as_json: bool) -> None:
    emit(run.model_dump(mode="json"), describe_run(run), as_json=as_json)


def check_attached(folder: Path | None, *, detach: bool) -> None:
    if detach and folder:
        raise InvalidInput(
            "A detached run writes no report or file. Give that to `keystate runs wait` instead."
        )


def _check_folders(*folders: Path | None) -> None:
    for folder in filter(None, folders):
        check_writable(folder, folder=True)


def _conclude(
    client: Client, run: Run, out: Path | None, policies: Path | None
) -> tuple[dict[str, Any], str]:
    result = client.result(run)
    title = "" if run.request.reproduce else _subject(run)
    fields, text = outcome(run, result, client.write_report(result, out, title=title) if out else None)
    if policies and isinstance(result, EvaluationInfo):
        fields["policies"] = [str(path) for path in client.write_policies(result, policies)]
        text += f"\nPolicies: {policies}"
    return fields, text


def start(
    submit: Callable[[Client], Run], out: Path | None = None, policies: Path | None = None, *, as_json: bool
) -> None:
    """Submit a run, then print its id if it is detached, and otherwise its result."""
    _check_folders(out, policies)
    with connected() as client:
        run = submit(client)
        if run.detached:
            fields, text = run.model_dump(mode="json"), run.id
        else:
            fields, text = _conclude(client, client.runs.see_through(run), out, policies)
    emit(fields, text, as_json=as_json)


@app.command(name="list")
def list_(
    *,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lt=2**31))] = 50,
    as_json: JsonFlag = False,
) -> None:
    """List runs, the newest first.

    Args:
        limit: The most runs to list.
    """
    with connected() as client:
        found = list(islice(client.runs.list(), limit))
    rows = [
        (run.id, run.kind, shorten(_subject(run), 130), run.state, f"{run.progress:.0%}") for run in found
    ]
    emit_list("runs", found, ("Id", "Kind", "Of", "State", "Done"), rows, as_json=as_json)


def _subject(run: Run) -> str:
    task = dict(run.request.task)
    several = task.get("models") or [each.dataset for each in task.get("datasets", ())]
    names = (task.get(field) for field in ("name", "model", "preferences", "dataset"))
    return ", ".join(several) or str(next(filter(None, names), ""))


@app.command
def show(run_id: RunId, /, *, as_json: JsonFlag = False) -> None:
    """Describe a run as it is now."""
    with connected() as client:
        run = client.runs.get(run_id)
    _emit_run(run, as_json=as_json)


@app.command
def wait(
    run_id: RunId, /, *, out: ReportFolder = None, policies: PolicyFolder = None, as_json: JsonFlag = False
) -> None:
    """Follow a run to its end, and print its result. Interrupting this leaves a detached run going."""
    _check_folders(out, policies)
    with connected() as client:
        makes = client.runs.get(run_id).request.task.makes
        if out and makes not in REPORTED:
            raise InvalidInput(f"Run {run_id} is of a kind that has no report. Leave out --out.")
        if policies and makes is not EvaluationInfo:
            raise InvalidInput(f"Run {run_id} is no evaluation, so it has no policies. Leave out --policies.")
        fields, text = _conclude(client, client.runs.wait(run_id), out, policies)
    emit(fields, text, as_json=as_json)


@app.command
def cancel(run_id: RunId, /, *, as_json: JsonFlag = False) -> None:
    """Stop a run. The jobs that it has finished are kept."""
    with connected() as client:
        run = client.runs.cancel(run_id)
    _emit_run(run, as_json=as_json)


@app.command
def resubmit(run_id: RunId, /, *, detach: DetachFlag = False, as_json: JsonFlag = False) -> None:
    """Run an earlier request again on the same data, computing only the jobs that never finished."""
    start(lambda client: client.runs.resubmit(run_id, detach=detach), as_json=as_json)


@app.command
def delete(*ids: str, as_json: JsonFlag = False) -> None:
    """Forget runs that have ended, so that `storage collect` can free their reports and policies."""
    delete_each(
        ids,
        lambda client, run_id: client.runs.get(run_id),
        lambda client, run_id: client.runs.delete(run_id),
        as_json=as_json,
    )
