"""The job that fits a quick model to the labels so far, and chooses the pairs to ask about next."""

import numpy as np

from keystate.core import active, queries
from keystate.core.fitting import Member
from keystate.core.inference import Ensemble
from keystate.core.pairs import Pairs
from keystate.core.segments import Segments, default_length, some_episodes
from keystate.errors import NotPossible
from keystate.specs.jobs import ChooseQueries
from keystate.specs.options import FitOptions
from keystate.specs.results import CurvePoint, QueriesInfo, Query, Span
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import Preferences, read_preferences
from keystate_services.runtime.checks import has_frames
from keystate_services.runtime.workspace import Workspace
from keystate_services.training.curves import Fit, add_curve, earlier_fits, pool_accuracy
from keystate_services.training.learner import Learner

FEWEST_UNTIED = 5
FEWEST_STEPS, MOST_STEPS = 200, 2000
POOL_SEGMENTS, POOL_STEPS, POOL_VALUES, CANDIDATES = 1000, 200_000, 10**8, 4000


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
    firsts = pool.starts[close]
    allowed = ~queries.is_test_pair(firsts) & queries.are_new(firsts, labelled.first_rows())
    known = len(pool) + np.column_stack([pairs.first, pairs.second]).repeat(pairs.labels, axis=0)
    best = active.best_queries(returns, features, known, close[allowed], spec.count)
    # Either way round, since the candidates have the lower predicted return first.
    return rng.permuted(pool.starts[best], axis=1), returns[: len(pool)]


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
                earlier_fits(work.artifacts, work.inputs["earlier"], labels)
                if "earlier" in work.inputs
                else []
            )
            fits.append(Fit(labels, pool_accuracy(dataset, pool, returns), ensemble))
            curve = add_curve(draft, fits, labelled, actions=spec.actions)
        # Enough to hold the test pairs, even where a small dataset has few new ones left.
        draws = 4 * spec.count + len(known) + 100
        drawn = queries.random_starts(episodes, length, 2 * draws, rng).reshape(-1, 2)
        rows = queries.with_test_pairs(chosen, drawn[queries.are_new(drawn, known)], spec.count)
        info = QueriesInfo(
            dataset=dataset.info.digest,
            actions=spec.actions,
            queries=_as_queries(dataset, rows, length),
            curve=tuple(curve),
        )
        return draft.commit(info)
