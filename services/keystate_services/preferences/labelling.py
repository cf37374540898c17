"""The jobs that draw preferences from a dataset's own rewards."""

from dataclasses import replace

import numpy as np

from keystate.core import teachers
from keystate.core.queries import random_queries, varied_queries
from keystate.core.segments import Segments, default_length, sample_segments, segments_needed
from keystate.errors import NotPossible
from keystate.labels import Labels, unsigned
from keystate.specs.jobs import LabelPairs, LabelQueries
from keystate.specs.options import PAPER_SEGMENTS
from keystate.specs.results import QueriesInfo
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import read_labels, write_preferences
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


def _returns(teacher: str, rewards: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
    return teachers.perceived_returns(teacher, rewards, Segments.of_length(rows.ravel(), length)).reshape(
        -1, 2
    )


def _check_varies(returns: np.ndarray) -> None:
    if np.ptp(returns) <= 1e-9 * np.abs(returns).max():
        raise NotPossible(
            f"Every segment has the same return ({returns[0, 0]:g}), so labels would carry no signal. "
            "Use a dataset whose rewards vary, or import labels of your own."
        )


def _taught(
    spec: LabelPairs | LabelQueries,
    dataset: Dataset,
    rows: np.ndarray,
    length: int,
    returns: np.ndarray,
    rng: np.random.Generator,
) -> Labels:
    asked = np.flatnonzero(teachers.answered(spec.teacher, returns)).repeat(spec.labels_per_pair)
    episodes, starts = dataset.locate(rows[asked])
    preference = teachers.labels(spec.teacher, returns[asked], rng)
    return unsigned(episodes, starts, np.full_like(starts, length), preference, f"{spec.teacher} teacher")


def label_pairs(spec: LabelPairs, work: Workspace) -> str:
    dataset = Dataset(work.artifacts, work.inputs["dataset"])
    rng = np.random.default_rng(spec.seed)
    length = spec.length or default_length(dataset.episodes.lengths)
    rows = _queries(spec, dataset.episodes, length, rng)
    _check_varies(returns := _returns(spec.teacher, dataset.read("rewards", dtype=np.float64), rows, length))
    return write_preferences(
        work.artifacts, dataset, _taught(spec, dataset, rows, length, returns, rng), spec.teacher
    )


def label_queries(spec: LabelQueries, work: Workspace) -> str:
    chosen = work.artifacts.info(work.inputs["queries"], QueriesInfo)
    dataset = Dataset(work.artifacts, chosen.dataset)
    rewards = dataset.read("rewards", dtype=np.float64)
    parts = [read_labels(work.artifacts, work.inputs["preferences"])] if "preferences" in work.inputs else []
    if chosen.queries:
        places = np.array([[(span.episode, span.start) for _, span in query] for query in chosen.queries])
        rows, length = (
            dataset.episodes.starts[places[..., 0]] + places[..., 1],
            chosen.queries[0].first.length,
        )
        rng = np.random.default_rng([spec.seed, *rows[0]])
        parts.append(_taught(spec, dataset, rows, length, _returns(spec.teacher, rewards, rows, length), rng))
    columns = ("episodes", "starts", "lengths", "preference")
    episodes, starts, lengths, preference = (
        np.concatenate([getattr(part, name) for part in parts]) for name in columns
    )
    # Not before, since the first few segments may all miss a sparse reward.
    if spec.last:
        _check_varies(
            _returns(spec.teacher, rewards, dataset.episodes.starts[episodes] + starts, lengths.max())
        )
    labels = replace(unsigned(episodes, starts, lengths, preference, *parts[0].annotator_names), active=True)
    return write_preferences(work.artifacts, dataset, labels, spec.teacher, growing=not spec.last)
