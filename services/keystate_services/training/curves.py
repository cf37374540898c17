"""The learning curve: how each of a run of fits does on the test pairs. Each result carries the fits on."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from keystate.core.architecture import Architecture
from keystate.core.inference import Ensemble
from keystate.core.pairs import order_accuracy
from keystate.core.segments import Segments
from keystate.specs.results import CurvePoint, QueriesInfo
from keystate.storage.artifacts import Artifacts, Draft
from keystate.storage.datasets import Dataset
from keystate.storage.models import BLOBS
from keystate.storage.preferences import Preferences

MOST_TEST_PAIRS = 500
# The curve keeps a fit that had this many times the labels of the one before it.
CURVE_SPACING = 1.5


class Fit(NamedTuple):
    labels: int
    true_accuracy: float | None
    ensemble: Ensemble


def pool_accuracy(dataset: Dataset, pool: Segments, returns: np.ndarray) -> float | None:
    if dataset.info.mean_return is None or len(pool) < 2:
        return None
    return order_accuracy(returns, dataset.returns(pool))


def earlier_fits(artifacts: Artifacts, digest: str, labels: int) -> list[Fit]:
    blobs, fits = artifacts.manifest(digest, QueriesInfo).blobs, list[Fit]()
    for point in artifacts.info(digest, QueriesInfo).curve:
        if point.labels < labels and (not fits or point.labels >= CURVE_SPACING * fits[-1].labels):
            architecture, numbers = (artifacts.content(blobs[f"{point.labels}/{name}"]) for name in BLOBS)
            ensemble = Ensemble(Architecture.load(architecture), safetensors.numpy.load(numbers))
            fits.append(Fit(point.labels, point.true_accuracy, ensemble))
    return fits


def add_curve(draft: Draft, fits: list[Fit], labelled: Preferences, *, actions: bool) -> list[CurvePoint]:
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
