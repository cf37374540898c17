"""A dataset's scores: one array for each kind of score, in the dataset's order."""

from keystate.core.ranking import MOMENT_GAP, top_moments
from keystate.specs.results import Moment, ScoresInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset


def top_states(artifacts: Artifacts, digest: str, count: int) -> list[Moment]:
    scores = artifacts.arrays(digest, ScoresInfo)
    dataset = Dataset(artifacts, artifacts.info(digest, ScoresInfo).dataset)
    rows = top_moments(scores["importance"], dataset.episodes.lengths, count=count, gap=MOMENT_GAP)
    return [
        Moment(episode=episode, step=step, **{name: values[row].item() for name, values in scores.items()})
        for row, episode, step in zip(rows, *dataset.locate(rows), strict=True)
    ]
