"""The job that fits a quick model to the labels so far, and chooses the pairs to ask about next."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from keystate.core import active, queries
from keystate.core.architecture import Architecture
from keystate.core.fitting import Member
from keystate.core.inference import Ensemble
from keystate.core.pairs import Pairs, sample_pairs
from keystate.core.segments import Segments, default_length, some_episodes
from keystate.errors import NotPossible
from keystate.specs.jobs import ChooseQueries
from keystate.specs.options import FitOptions
from keystate.specs.results import CurvePoint, QueriesInfo, Query, Span
from keystate.storage.artifacts import Artifacts, Draft
from keystate.storage.datasets import Dataset
from keystate.storage.models import BLOBS
from keystate.storage.preferences import Preferences, read_preferences
from keystate_services.runtime.checks import has_frames
from keystate_services.runtime.workspace import Workspace
from keystate_services.training.learner import Learner

FEWEST_UNTIED = 5
FEWEST_STEPS, MOST_STEPS = 200, 2000
POOL_SEGMENTS, POOL_STEPS, POOL_VALUES, CANDIDATES = 1000, 200_000, 10**8, 4000
MOST_TEST_PAIRS, TRUE_PAIRS = 500, 20_000
# The curve keeps a fit that had this many times the labels of the one before it.
CURVE_SPACING = 1.5


class Fit(NamedTuple):
    labels: int
    true_accuracy: float | None
    ensemble: Ensemble


def _refit(spec: ChooseQueries, work: Workspace, dataset: Dataset, pairs: Pairs) -> Ensemble:
    frames = has_frames(dataset.info)
    options = FitOptions(
        actions=spec.actions,
        seed=(spec.seed + len(pairs)) % 2**32,
        steps=None if frames else int(np.clip(len(pairs), FEWEST_STEPS, MOST_STEPS)),
    ).suited_to(frames=frames, env_id=dataset.info.env_id)
    learner, simplest = Learner(options, work), dict(options.candidates()[0])
    members = [Member(seed, **simplest) for seed in learner.member_seeds(1 if frames else 2)]
    return learner.fit(pairs, members).frozen()


def _pool(episodes: Segments, length: int, width: int, count: int, rng: np.random.Generator) -> Segments:
    """The segments to choose among: fewer where they are long or their states are large."""
    size = np.clip(min(POOL_STEPS, POOL_VALUES // width) // length, 50, POOL_SEGMENTS)
    return Segments.of_length(
        np.unique(queries.random_starts(episodes, length, max(size, 2 * count), rng)), length
    )


def _true_accuracy(dataset: Dataset, pool: Segments, returns: np.ndarray) -> float | None:
    if dataset.info.mean_return is None or len(pool) < 2:
        return None
    first, second = sample_pairs(len(pool), TRUE_PAIRS, np.random.default_rng(0))
    return (
        Pairs.merged(first, second, np.ones(len(first))).relabelled(dataset.returns(pool)).accuracy(returns)
    )


def _chosen(
    spec: ChooseQueries,
    ensemble: Ensemble,
    labelled: Preferences,
    pairs: Pairs,
    pool: Segments,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The first rows of the best pairs, and the predicted return of each segment in the pool."""
    dataset, shown = labelled.dataset, labelled.segments
    both = Segments(
        np.concatenate([pool.starts, shown.starts]), np.concatenate([pool.lengths, shown.lengths])
    )
    rows, compacted = both.compacted()
    returns, features = active.summaries(ensemble, dataset.table(rows, actions=spec.actions), compacted)
    close = active.close_pairs(returns[: len(pool)], max(CANDIDATES, 6 * spec.count), rng)
    allowed = ~queries.is_test_pair(pool.starts[close]) & queries.are_new(
        pool.starts[close], labelled.first_rows()
    )
    known = len(pool) + np.column_stack([pairs.first, pairs.second]).repeat(pairs.labels, axis=0)
    best = active.best_queries(returns, features, known, close[allowed], spec.count)
    # Either way round, since the candidates have the lower predicted return first.
    return rng.permuted(pool.starts[best], axis=1), returns[: len(pool)]


def _earlier_fits(artifacts: Artifacts, digest: str, labels: int) -> list[Fit]:
    blobs, fits = artifacts.manifest(digest, QueriesInfo).blobs, list[Fit]()
    for point in artifacts.info(digest, QueriesInfo).curve:
        if point.labels < labels and (not fits or point.labels >= CURVE_SPACING * fits[-1].labels):
            architecture, numbers = (artifacts.content(blobs[f"{point.labels}/{name}"]) for name in BLOBS)
            ensemble = Ensemble(Architecture.load(architecture), safetensors.numpy.load(numbers))
            fits.append(Fit(point.labels, point.true_accuracy, ensemble))
    return fits


def _curve(draft: Draft, fits: list[Fit], labelled: Preferences, *, actions: bool) -> list[CurvePoint]:
    """Every fit meets all of today's test pairs, which none has seen. So the points can be compared."""
    tests = labelled.pairs[labelled.are_tests() & ~labelled.pairs.tied][:MOST_TEST_PAIRS]
    used = np.union1d(tests.first, tests.second)
    inputs = labelled.dataset.table(labelled.segments[used].rows(), actions=actions)
    lengths, returns = labelled.segments.lengths[used], np.zeros(len(labelled.segments))
    points = []
    for labels, true_accuracy, ensemble in fits:
        numbers = {name: np.asarray(each, order="C") for name, each in ensemble.numbers.items()}
        for name, data in zip(
            BLOBS, (ensemble.architecture.dump(), safetensors.numpy.save(numbers)), strict=True
        ):
            draft.file(f"{labels}/{name}").write_bytes(data)
        if len(used):
            returns[used] = Segments(np.cumsum(lengths) - lengths, lengths).totals(
                ensemble(inputs)[0].mean(axis=0)
            )
        points.append(
            CurvePoint(
                labels=labels,
                test_pairs=len(tests),
                accuracy=tests.accuracy(returns),
                true_accuracy=true_accuracy,
            )
        )
    return points


def _as_queries(dataset: Dataset, rows: np.ndarray, length: int) -> tuple[Query, ...]:
    places = zip(*(each.ravel().tolist() for each in dataset.locate(rows)), strict=True)
    spans = [Span(episode=episode, start=start, length=length) for episode, start in places]
    return tuple(
        Query(first=first, second=second) for first, second in zip(spans[::2], spans[1::2], strict=True)
    )


def choose_queries(spec: ChooseQueries, work: Workspace) -> str:
    labelled = (
        read_preferences(work.artifacts, work.inputs["preferences"]) if "preferences" in work.inputs else None
    )
    dataset = labelled.dataset if labelled else Dataset(work.artifacts, work.inputs["dataset"])
    labelled = labelled if labelled and len(labelled.pairs) else None
    length = spec.length or (labelled.length if labelled else default_length(dataset.episodes.lengths))
    # The same episodes in every round, and as the other ways of sampling take for this seed.
    episodes = dataset.episodes[
        some_episodes(dataset.episodes.lengths, spec.episodes, length, np.random.default_rng(spec.seed))
    ]
    if (episodes.lengths - length + 1).sum() < 2:
        raise NotPossible(
            f"The dataset has no two segments of {length} steps. Give a smaller length, or more data."
        )
    known = labelled.first_rows() if labelled else np.empty((0, 2), np.int64)
    rng = np.random.default_rng([spec.seed, len(known)])
    chosen, curve = known[:0], list[CurvePoint]()
    with work.artifacts.draft() as draft:
        if labelled and (~(pairs := labelled.pairs[~labelled.are_tests()]).tied).sum() >= FEWEST_UNTIED:
            ensemble, labels = _refit(spec, work, dataset, pairs), int(labelled.pairs.labels.sum())
            pool = _pool(episodes, length, ensemble.architecture.input_width, spec.count, rng)
            chosen, returns = _chosen(spec, ensemble, labelled, pairs, pool, rng)
            fits = (
                _earlier_fits(work.artifacts, work.inputs["earlier"], labels)
                if "earlier" in work.inputs
                else []
            )
            fits.append(Fit(labels, _true_accuracy(dataset, pool, returns), ensemble))
            curve = _curve(draft, fits, labelled, actions=spec.actions)
        drawn = queries.random_starts(episodes, length, 8 * spec.count + 2 * len(known) + 200, rng).reshape(
            -1, 2
        )
        rows = queries.with_test_pairs(chosen, drawn[queries.are_new(drawn, known)], spec.count)
        info = QueriesInfo(
            dataset=dataset.info.digest,
            actions=spec.actions,
            queries=_as_queries(dataset, rows, length),
            curve=tuple(curve),
        )
        return draft.commit(info)
