"""The job that scores every step of a dataset."""

import numpy as np

from keystate.core.devices import best_compute
from keystate.specs.jobs import ScoreSteps
from keystate.specs.results import SCORE_NAMES, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate_services.runtime.workspace import Workspace


def score_steps(spec: ScoreSteps, work: Workspace) -> str:
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    scorer = read_scorer(work.artifacts, work.inputs["model"])
    compute = best_compute(allow_bfloat16=False)
    scorer.model.to(compute.device)
    steps, start = dataset.info.steps, 0
    with work.artifacts.draft() as draft:
        columns = {
            name: np.lib.format.open_memmap(draft.file(name), "w+", np.float32, (steps,))
            for name in SCORE_NAMES
        }
        for states in dataset.shards("states"):
            work.progress(start / steps)
            for name, values in scorer(states).items():
                columns[name][start : start + len(states)] = values
            start += len(states)
        for column in columns.values():
            column.flush()
        info = ScoresInfo(model=work.inputs["model"], dataset=dataset.info.digest, steps=steps)
        return draft.commit(info, compute.describe())
