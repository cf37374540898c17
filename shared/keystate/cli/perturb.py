"""`keystate perturb`."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keystate.cli.runs import ReportFolder, check_attached, start
from keystate.cli.session import FLAGS, DetachFlag, JsonFlag, Named
from keystate.client.client import Client
from keystate.client.files import read_ranking
from keystate.specs.options import RANKINGS, PerturbOptions
from keystate.specs.requests import Perturb
from keystate.specs.runs import Run


def _arm_name(path: Path) -> str:
    name = "-".join(re.findall(r"\w+", path.stem)) or "own"
    return f"own-{name}" if name.lower() in RANKINGS else name


def perturb(
    model: Named,
    /,
    *,
    dataset: Annotated[
        str | None, Parameter(help="An expert's episodes. By default, the model's own.")
    ] = None,
    own: Annotated[
        tuple[Path, ...],
        Parameter(
            help="Rankings of your own to test too, each named after its file: a .npy with one score for "
            "each step, or the output of `keystate score`. The highest scores are removed first.",
            show_default=False,
        ),
    ] = (),
    options: Annotated[PerturbOptions | None, FLAGS] = None,
    detach: DetachFlag = False,
    out: ReportFolder = None,
    as_json: JsonFlag = False,
) -> None:
    check_attached(out, detach=detach)
    given = [(_arm_name(path), read_ranking(path)) for path in own]

    def submit(client: Client) -> Run:
        rankings = [client.upload_ranking(name, scores) for name, scores in given]
        task = Perturb.checked(model=model, dataset=dataset, own_rankings=rankings, **dict(options or {}))
        return client.runs.submit(task, detach=detach)

    start(submit, out, as_json=as_json)
