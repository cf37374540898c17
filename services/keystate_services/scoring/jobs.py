"""The job that scores every step of a dataset."""

import numpy as np

from keystate.specs.jobs import ScoreSteps
from keystate.specs.results import ModelInfo, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate_services.runtime.workspace import Workspace

BLOCK_VALUES = 2**22


def score_steps(spec: ScoreSteps, work: Workspace) -> str:
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    model = work.artifacts.info(work.inputs["model"], ModelInfo)
    scorer = read_scorer(work.artifacts, model.digest)
    steps, block = dataset.info.steps, max(1, BLOCK_VALUES // scorer.ensemble.architecture.input_width)
    with work.artifacts.draft() as draft:
        columns: dict[str, np.memmap] = {}
        for start in range(0, steps, block):
            work.progress(start / steps)
            rows = np.arange(start, min(steps, start + block))
            for name, values in scorer(dataset.inputs(rows, actions=model.actions)).items():
                if not start:
                    columns[name] = np.lib.format.open_memmap(draft.file(name), "w+", values.dtype, (steps,))
                columns[name][start : start + block] = values
        for column in columns.values():
            column.flush()
        info = ScoresInfo(model=model.digest, dataset=dataset.info.digest, steps=steps)
        return draft.commit(info, {"numpy": np.__version__})
