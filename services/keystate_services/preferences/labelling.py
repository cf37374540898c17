"""The job that draws preferences from a dataset's own rewards."""

import numpy as np

from keystate.core import teachers
from keystate.core.queries import random_queries, varied_queries
from keystate.core.segments import Segments, default_length, sample_segments, segments_needed
from keystate.errors import NotPossible
from keystate.labels import unsigned
from keystate.specs.jobs import LabelPairs
from keystate.specs.options import PAPER_SEGMENTS
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import write_preferences
from keystate_services.runtime.workspace import Workspace


def _queries(spec: LabelPairs, episodes: Segments, length: int, rng: np.random.Generator) -> np.ndarray:
    """The first rows of the two segments of each pair."""
    wanted = spec.segments or (PAPER_SEGMENTS if spec.sampling == "paper" else 4 * spec.queries)
    count = max(wanted, segments_needed(spec.queries))
    chosen, starts = sample_segments(
        episodes.lengths, episodes=spec.episodes, count=count, length=length, rng=rng
    )
    if len(starts) < 2:
        raise NotPossible(
            f"The dataset has no two segments of {length} steps. Give a smaller length, or more data."
        )
    pool = Segments.of_length(episodes.starts[chosen] + starts, length)
    if spec.sampling == "paper":
        return random_queries(pool, spec.queries, rng)
    return varied_queries(pool, episodes, spec.queries, rng)


def label_pairs(spec: LabelPairs, work: Workspace) -> str:
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    rng = np.random.default_rng(spec.seed)
    length = spec.length or default_length(dataset.episodes.lengths)
    rows = _queries(spec, dataset.episodes, length, rng)
    returns = teachers.perceived_returns(
        spec.teacher, dataset.read("rewards", dtype=np.float64), Segments.of_length(rows.ravel(), length)
    ).reshape(-1, 2)
    if np.ptp(returns) <= 1e-9 * np.abs(returns).max():
        raise NotPossible(
            f"Every segment has the same return ({returns[0, 0]:g}), so labels would carry no signal. "
            "Use a dataset whose rewards vary, or import labels of your own."
        )
    asked = np.flatnonzero(teachers.answered(spec.teacher, returns)).repeat(spec.labels_per_pair)
    episodes, starts = dataset.locate(rows[asked])
    preference = teachers.labels(spec.teacher, returns[asked], rng)
    labels = unsigned(episodes, starts, np.full_like(starts, length), preference, f"{spec.teacher} teacher")
    return write_preferences(work.artifacts, dataset, labels, spec.teacher)
