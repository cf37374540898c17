"""`keystate demo`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keystate.cli.describe import describe
from keystate.cli.session import JsonFlag, connected, emit
from keystate.client.files import check_writable
from keystate.specs.results import Info

NAME = "keystate-demo"
EPISODES, PAIRS, SEEDS, BC_STEPS = 100, 1000, 3, 2000
# The other episodes stay unseen, to measure accuracy on.
LABELLED_EPISODES = 80


def demo(
    *,
    out: Annotated[Path, Parameter(help="A folder for the report.")] = Path(NAME),
    as_json: JsonFlag = False,
) -> None:
    def show(result: Info) -> None:
        if not as_json:
            print(describe(result), flush=True)

    check_writable(out, folder=True)
    with connected() as client:
        dataset = client.record_demo(name=NAME, episodes=EPISODES)
    # Each stage has a bar of its own. The server and its warm workers outlast the gaps between them.
    show(dataset)
    with connected() as client:
        preferences = client.generate_preferences(
            dataset.digest, name=NAME, queries=PAIRS, episodes=LABELLED_EPISODES
        )
        model = client.train(preferences.digest, name=NAME)
    show(preferences)
    show(model)
    with connected() as client:
        study = client.perturb(model.digest, seeds=SEEDS, bc_steps=BC_STEPS)
        report = client.write_report(study, out, title="a hopping robot")
    show(study)
    stages = {"dataset": dataset, "preferences": preferences, "model": model, "study": study}
    fields = {
        "report": str(report),
        **{stage: info.model_dump(mode="json") for stage, info in stages.items()},
    }
    emit(fields, f"Report: {report}", as_json=as_json)
