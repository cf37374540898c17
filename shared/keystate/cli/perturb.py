"""`keystate perturb`."""

from typing import Annotated

from cyclopts import Parameter

from keystate.cli.runs import ReportFolder, start
from keystate.cli.session import FLAGS, DetachFlag, JsonFlag, Named
from keystate.errors import InvalidInput
from keystate.specs.options import PerturbOptions
from keystate.specs.requests import Perturb


def perturb(
    model: Named,
    /,
    *,
    dataset: Annotated[
        str | None, Parameter(help="An expert's episodes. By default, the model's own.")
    ] = None,
    options: Annotated[PerturbOptions | None, FLAGS] = None,
    detach: DetachFlag = False,
    out: ReportFolder = None,
    as_json: JsonFlag = False,
) -> None:
    task = Perturb.checked(model=model, dataset=dataset, **dict(options or {}))
    if detach and out:
        raise InvalidInput("A detached study writes no report. Give --out to `keystate runs wait` instead.")
    start(lambda runs: runs.submit(task, detach=detach), out, as_json=as_json)
