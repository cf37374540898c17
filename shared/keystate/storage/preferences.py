"""Preferences: every label as it was given, on one version of one dataset."""

from dataclasses import dataclass

import numpy as np

from keystate.core.pairs import Pairs
from keystate.core.segments import Segments
from keystate.errors import InvalidInput
from keystate.labels import Labels
from keystate.specs.jobs import canonical_json
from keystate.specs.results import PreferencesInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset

_COLUMNS = ("episodes", "starts", "lengths", "preference", "annotators")


@dataclass(frozen=True)
class Preferences:
    """Labels merged by pair. `segments` are ranges of the dataset's rows, and `pairs` index them."""

    dataset: Dataset
    segments: Segments
    pairs: Pairs

    @property
    def length(self) -> int:
        """The usual number of steps in a segment."""
        return int(np.median(self.segments.lengths))

    def unseen_episodes(self) -> Segments:
        """Those that have room for a segment, and no labelled one."""
        episodes, (seen, _) = self.dataset.episodes, self.dataset.locate(self.segments.starts)
        return episodes[np.setdiff1d(np.flatnonzero(episodes.lengths >= self.length), seen)]


def _merged(dataset: Dataset, columns: dict[str, np.ndarray]) -> Preferences:
    rows = dataset.episodes.starts[columns["episodes"]] + columns["starts"]
    base = int(columns["lengths"].max()) + 1
    keys, segment = np.unique(rows * base + columns["lengths"][:, None], return_inverse=True)
    first, second = segment.reshape(-1, 2).T
    return Preferences(
        dataset, Segments(*np.divmod(keys, base)), Pairs.merged(first, second, columns["preference"])
    )


def write_preferences(
    artifacts: Artifacts, dataset: Dataset, labels: Labels, teacher: str | None = None
) -> str:
    labels.check_inside(dataset.episodes.lengths)
    columns = {name: getattr(labels, name) for name in _COLUMNS}
    merged = _merged(dataset, columns)
    if merged.pairs.tied.all():
        raise InvalidInput(
            f"All {len(merged.pairs):,} pairs are ties, so there is nothing to learn. "
            "Add pairs where one segment is preferred."
        )
    with artifacts.draft() as draft:
        for name, column in columns.items():
            draft.add_array(name, column)
        draft.file("annotator_names").write_bytes(canonical_json(labels.annotator_names))
        info = PreferencesInfo(
            dataset=dataset.info.digest,
            pairs=len(merged.pairs),
            ties=int(merged.pairs.tied.sum()),
            labels=len(labels.preference),
            segments=len(merged.segments),
            longest_segment=int(labels.lengths.max()),
            synthetic=teacher is not None,
            teacher=teacher,
        )
        return draft.commit(info)


def read_preferences(artifacts: Artifacts, digest: str) -> Preferences:
    dataset = Dataset(artifacts, artifacts.info(digest, PreferencesInfo).dataset)
    blobs = artifacts.manifest(digest, PreferencesInfo).blobs
    return _merged(dataset, {name: artifacts.array(blobs[name]) for name in _COLUMNS})
