"""`keystate explain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keystate.cli.runs import start
from keystate.cli.session import FLAGS, JsonFlag, Named
from keystate.specs.options import ExplainOptions
from keystate.specs.requests import Explain


def explain(
    model: Named,
    /,
    *,
    out: Annotated[Path, Parameter(help="A folder for index.html, its figures and its data.")],
    dataset: Annotated[
        str | None, Parameter(help="The episodes to look at. By default, the model's own.")
    ] = None,
    options: Annotated[ExplainOptions | None, FLAGS] = None,
    as_json: JsonFlag = False,
) -> None:
    task = Explain.checked(model=model, dataset=dataset, **dict(options or {}))
    start(lambda client: client.runs.submit(task, detach=False), out, as_json=as_json)
