"""Preferences: every label as it was given, on one version of one dataset."""

import json
from dataclasses import dataclass, replace

import numpy as np

from keystate import wording
from keystate.core.pairs import Pairs
from keystate.core.queries import is_test_pair
from keystate.core.segments import Segments, rows_at
from keystate.errors import InvalidInput
from keystate.labels import Labels
from keystate.specs.jobs import canonical_json
from keystate.specs.results import PreferencesInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset

_COLUMNS = ("episodes", "starts", "lengths", "preference", "annotators")
# Above this, the lengths of the segments say enough about the labels for the user to be told.
TELLING_LENGTH = 0.7


@dataclass(frozen=True)
class Preferences:
    """Labels merged by pair. `segments` are ranges of the dataset's rows, and `pairs` index them.

    A segment that crosses an episode's end passes over any of the `skipped` rows.
    """

    dataset: Dataset
    segments: Segments
    pairs: Pairs
    skipped: np.ndarray
    active: bool

    @property
    def length(self) -> int:
        """The usual number of steps in a segment."""
        return int(np.median(self.segments.lengths))

    def steps(self) -> tuple[np.ndarray, Segments]:
        """The rows that were shown, and the segments as ranges of those."""
        return self.segments.compacted(without=self.skipped)

    def first_rows(self) -> np.ndarray:
        """Where the two segments of each pair begin."""
        return np.asarray(self.segments.starts[np.column_stack([self.pairs.first, self.pairs.second])])

    def are_tests(self) -> np.ndarray:
        return is_test_pair(self.first_rows())

    def unseen_episodes(self) -> Segments:
        """Those that have room for a segment, and no labelled step."""
        episodes, (seen, _) = self.dataset.episodes, self.dataset.locate(self.steps()[0])
        return episodes[np.setdiff1d(np.flatnonzero(episodes.lengths >= self.length), seen)]

    def length_accuracy(self) -> float | None:
        """How well the longer segment, or else the shorter, predicts the winner. None if all are as long."""
        if len(np.unique(self.segments.lengths)) < 2:
            return None
        lengths = self.steps()[1].lengths
        accuracy = self.pairs.accuracy(lengths) if np.ptp(lengths) else None
        return None if accuracy is None else max(accuracy, 1 - accuracy)


def _merged(dataset: Dataset, labels: Labels) -> Preferences:
    skipped = dataset.timeout_rows() if labels.crossing == "d4rl" else np.empty(0, np.int64)
    rows = dataset.episodes.starts[labels.episodes] + labels.starts
    lengths = rows_at(rows - np.searchsorted(skipped, rows) + labels.lengths - 1, skipped) + 1 - rows
    for label, side in np.argwhere((rows + lengths > dataset.info.steps) | np.isin(rows, skipped))[:1]:
        raise InvalidInput(
            f"Row {labels.places[label]}: segment {'ab'[side]} runs past the dataset's end, or begins on a "
            "step that D4RL drops. Check the dataset's name."
        )
    base = int(lengths.max(initial=0)) + 1
    keys, segment = np.unique(rows * base + lengths, return_inverse=True)
    first, second = segment.reshape(-1, 2).T
    pairs = Pairs.merged(first, second, labels.preference)
    return Preferences(dataset, Segments(*np.divmod(keys, base)), pairs, skipped, labels.active)


def _crosses(dataset: Dataset, labels: Labels) -> np.ndarray:
    room = dataset.episodes.lengths - (dataset.timed_out & (labels.crossing == "d4rl"))
    return np.asarray(labels.starts + labels.lengths > room[labels.episodes])


def without_crossing(dataset: Dataset, labels: Labels) -> Labels:
    labels.check_inside(dataset.episodes.lengths)
    kept = ~_crosses(dataset, labels).any(axis=1)
    if not kept.any():
        raise InvalidInput(
            "Every pair has a segment that crosses an episode's end. Leave out --drop-crossing."
        )
    note = f"Left out for crossing an episode's end: {wording.counted(int((~kept).sum()), 'label')}."
    columns = {name: getattr(labels, name)[kept] for name in (*_COLUMNS, "places")}
    return replace(labels, **columns, notes=[*labels.notes, note])


def check_has_winners(pairs: int, ties: int) -> None:
    if pairs == ties:
        state = f"All {pairs:,} pairs are ties" if pairs else "No pair has been answered yet"
        raise InvalidInput(
            f"{state}, so there is nothing to learn. Add pairs where one segment is preferred."
        )


def write_preferences(
    artifacts: Artifacts,
    dataset: Dataset,
    labels: Labels,
    teacher: str | None = None,
    *,
    growing: bool = False,
) -> str:
    """Labels that are still `growing` may have nothing to learn from yet."""
    labels.check_inside(dataset.episodes.lengths)
    merged = _merged(dataset, labels)
    if not growing:
        check_has_winners(len(merged.pairs), int(merged.pairs.tied.sum()))
    crossing, by_length, notes = (
        int(_crosses(dataset, labels).sum()),
        merged.length_accuracy(),
        [*labels.notes],
    )
    if crossing:
        notes.append(
            f"Crossing an episode's end: {wording.counted(crossing, 'segment')}. Each is kept whole, as the "
            "rows that its label is for, and runs on into the next episode. --drop-crossing leaves them out."
        )
    if by_length and by_length >= TELLING_LENGTH:
        notes.append(
            f"Length alone predicts {by_length:.0%} of the labels, so they may say little about the states. "
            "Compare segments of one length."
        )
    with artifacts.draft() as draft:
        for name in _COLUMNS:
            draft.add_array(name, np.ascontiguousarray(getattr(labels, name)))
        draft.file("annotator_names").write_bytes(canonical_json(labels.annotator_names))
        info = PreferencesInfo(
            dataset=dataset.info.digest,
            pairs=len(merged.pairs),
            ties=int(merged.pairs.tied.sum()),
            labels=len(labels.preference),
            segments=len(merged.segments),
            longest_segment=int(labels.lengths.max(initial=0)),
            synthetic=teacher is not None,
            teacher=teacher,
            active=labels.active,
            crossing=labels.crossing if crossing else None,
            crossing_segments=crossing,
            length_accuracy=by_length,
            notes=tuple(notes),
        )
        return draft.commit(info)


def read_labels(artifacts: Artifacts, digest: str) -> Labels:
    blobs, info = artifacts.manifest(digest, PreferencesInfo).blobs, artifacts.info(digest, PreferencesInfo)
    episodes, starts, lengths, preference, annotators = (artifacts.array(blobs[name]) for name in _COLUMNS)
    return Labels(
        episodes,
        starts,
        np.broadcast_to(lengths if lengths.ndim == 2 else lengths[:, None], starts.shape),
        preference,
        annotators,
        annotator_names=tuple(json.loads(artifacts.content(blobs["annotator_names"]))),
        places=np.arange(len(preference)),
        crossing=info.crossing,
        active=info.active,
    )


def read_preferences(artifacts: Artifacts, digest: str) -> Preferences:
    dataset = Dataset(artifacts, artifacts.info(digest, PreferencesInfo).dataset)
    return _merged(dataset, read_labels(artifacts, digest))
