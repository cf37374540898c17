"""The jobs that make preferences: from a dataset's own rewards, or from a sheet."""

import numpy as np

from keystate.core.pairs import bradley_terry_labels, sample_pairs
from keystate.core.segments import Segments, default_length, sample_segments, segments_needed
from keystate.errors import NotPossible
from keystate.formats.sheet import read_sheet
from keystate.labels import Labels
from keystate.specs.jobs import LabelPairs, ReadLabels
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import write_preferences
from keystate.storage.uploads import unpacked
from keystate_services.runtime.workspace import Workspace


def label_pairs(spec: LabelPairs, work: Workspace) -> str:
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    rng = np.random.default_rng(spec.seed)
    length = spec.length or default_length(dataset.episodes.lengths)
    count = max(spec.segments, segments_needed(spec.queries))
    episodes, starts = sample_segments(
        dataset.episodes.lengths, episodes=spec.episodes, count=count, length=length, rng=rng
    )
    if len(starts) < 2:
        raise NotPossible(
            f"The dataset has no two segments of {length} steps. Give a smaller length, or more data."
        )
    returns = dataset.returns(
        Segments(dataset.episodes.starts[episodes] + starts, np.full_like(starts, length))
    )
    if np.ptp(returns) <= 1e-9 * np.abs(returns).max():
        raise NotPossible(
            f"Every segment has the same return ({returns[0]:g}), so labels would carry no signal. "
            "Use a dataset whose rewards vary, or import labels of your own."
        )
    pairs = np.column_stack(sample_pairs(len(starts), spec.queries, rng)).repeat(spec.labels_per_pair, axis=0)
    labels = Labels(
        episodes=episodes[pairs],
        starts=starts[pairs],
        lengths=np.full(len(pairs), length),
        preference=bradley_terry_labels(returns[pairs[:, 0]], returns[pairs[:, 1]], rng),
        annotators=np.zeros(len(pairs), np.int64),
        annotator_names=("Bradley-Terry model",),
        places=np.arange(len(pairs)),
    )
    return write_preferences(work.artifacts, dataset, labels, synthetic=True)


def read_labels(spec: ReadLabels, work: Workspace) -> str:
    with unpacked(work.artifacts, work.inputs["upload"]) as folder:
        labels = read_sheet(next(path for path in folder.rglob("*") if path.is_file()))
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    return write_preferences(work.artifacts, dataset, labels, synthetic=False)
