"""`keystate evaluate` and `keystate reproduce`."""

from typing import Annotated

from cyclopts import Parameter

from keystate.cli.runs import PolicyFolder, ReportFolder, check_attached, start
from keystate.cli.session import FLAGS, DetachFlag, JsonFlag
from keystate.specs.offline import EvaluateOptions, ReproduceOptions
from keystate.specs.requests import Evaluate, Reproduce, subjects


def evaluate(
    *models: Annotated[str, Parameter(help="One model, or several to compare, by name or digest.")],
    dataset: Annotated[
        str | None, Parameter(help="The steps to learn from. By default, the models' own.")
    ] = None,
    options: Annotated[EvaluateOptions | None, FLAGS] = None,
    detach: DetachFlag = False,
    out: ReportFolder = None,
    policies: PolicyFolder = None,
    as_json: JsonFlag = False,
) -> None:
    check_attached(out or policies, detach=detach)
    task = Evaluate.checked(models=models, dataset=dataset, **dict(options or {}))
    start(lambda client: client.runs.submit(task, detach=detach), out, policies, as_json=as_json)


def reproduce(
    *datasets: Annotated[str, Parameter(help="Datasets with rewards and actions, by name or digest.")],
    experts: Annotated[
        tuple[str, ...] | None,
        Parameter(help="Those of them to run Figure 6 on. By default, those with `expert` in their names."),
    ] = None,
    options: Annotated[ReproduceOptions | None, FLAGS] = None,
    detach: DetachFlag = False,
    out: ReportFolder = None,
    as_json: JsonFlag = False,
) -> None:
    check_attached(out, detach=detach)
    task = Reproduce.checked(datasets=subjects(datasets, experts), **dict(options or {}))
    start(lambda client: client.runs.submit(task, detach=detach), out, as_json=as_json)
