"""Labels that number a whole dataset's rows, as Preference Transformer and Uni-RLHF count them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from keystate import limits
from keystate.core.segments import spans
from keystate.errors import InvalidInput, NotPossible
from keystate.formats.arrays import Tree, column_in
from keystate.formats.datasets.steps import single_numbers
from keystate.labels import Labels, preferences_from, unsigned
from keystate.simulation import catalogue
from keystate.specs.options import LabelOptions
from keystate.storage.datasets import Dataset
from keystate.wording import counted

# Preference Transformer's, on D4RL.
USUAL_LENGTH = 100
NUMBERINGS = {
    "d4rl": "rows of d4rl.qlearning_dataset, which drops each timeout row",
    "robomimic": "the steps of demos in alphabetical order, less each one's last",
    "rows": "the rows of the dataset's files",
}
# The segments were drawn evenly, so of this many, some begin in the dataset's second half.
ENOUGH_TO_REACH = 40


def _numbered_rows(dataset: Dataset, numbering: str) -> tuple[np.ndarray, np.ndarray]:
    """The dataset's rows in the labels' order, and the number that each has there."""
    episodes, rows = dataset.episodes, np.arange(dataset.info.steps)
    if numbering == "rows" and "source_row" in dataset.info.infos:
        numbers = dataset.read("infos/source_row", dtype=np.int64).ravel()
        return (rows := np.argsort(numbers, kind="stable")), numbers[rows]
    if numbering == "d4rl":
        rows = np.delete(rows, dataset.timeout_rows())
    if numbering == "robomimic":
        order = np.argsort(np.arange(len(episodes)).astype(str))
        rows = spans(episodes.starts[order], episodes.lengths[order] - 1)
    return rows, np.arange(len(rows))


def _numbering(stated: str, task: str, dataset: Dataset) -> str:
    kind, env_id = dataset.info.format, dataset.info.env_id
    numbering = stated or ("robomimic" if kind == "robomimic" else "d4rl")
    if numbering not in NUMBERINGS:
        raise NotPossible(f"How the labels of {task} count rows is not known. Write them as a label sheet.")
    if kind == "RL Unplugged" or (kind == "robomimic") != (numbering == "robomimic"):
        raise InvalidInput(
            f"These labels count {NUMBERINGS[numbering]}, and the dataset's format is {kind or 'its own'}. "
            "Import the files that they were made on."
        )
    if len({catalogue.known_task(task), catalogue.known_task(env_id or "")} - {None}) > 1:
        raise InvalidInput(f"The labels are for {task}, and the dataset is of {env_id}. Check --dataset.")
    return numbering


def _text(tree: Tree, key: str, path: Path) -> str:
    column = column_in(tree, key, path.name) if key in tree else None
    return str(column.read().item())[:200] if column and column.nbytes == column.dtype.itemsize else ""


def _length(tree: Tree, path: Path, options: LabelOptions) -> int:
    stated = single_numbers(column_in(tree, "length", path.name)).max(initial=0) if "length" in tree else 0
    if stated and options.length not in (None, stated):
        raise InvalidInput(f"The files' names say that segments have {stated} steps. Leave out --length.")
    length = int(stated or options.length or USUAL_LENGTH)
    if not 1 <= length <= limits.SEGMENT_STEPS:
        raise InvalidInput(f"The segments have {length} steps. Use 1 to {limits.SEGMENT_STEPS:,}.")
    return length


def _first_numbers(tree: Tree, path: Path, count: int, length: int, end: int) -> np.ndarray:
    columns = [column_in(tree, key, path.name) for key in ("first_rows", "second_rows")]
    if not count or any(len(column) != count for column in columns):
        raise InvalidInput(f"There are {count:,} labels. Give some, each with a first and a second index.")
    numbers = np.column_stack([single_numbers(column).astype(np.float64) for column in columns])
    for label, side in np.argwhere((numbers < 0) | (numbers % 1 != 0) | (numbers + length > end))[:1]:
        raise InvalidInput(
            f"Label {label} has a segment of {length} steps from row {numbers[label, side]:.12g}, and the "
            f"dataset has {end:,} such rows. Give the dataset, and the version of it, that was labelled."
        )
    return numbers.astype(np.int64)


def read_published(path: Path, tree: Tree, dataset: Dataset, options: LabelOptions) -> Labels:
    limits.check_labels(len(given := column_in(tree, "label", path.name)))
    preference, length = (
        preferences_from(single_numbers(given), "The file of labels"),
        _length(tree, path, options),
    )
    numbering = _numbering(_text(tree, "numbering", path), _text(tree, "task", path), dataset)
    rows, numbers = _numbered_rows(dataset, numbering)
    end = int(numbers.max(initial=-1)) + 1
    firsts = _first_numbers(tree, path, len(preference), length, end)
    # A segment is those of its rows that are steps: a replay buffer has padding among them.
    low, high = np.searchsorted(numbers, firsts), np.searchsorted(numbers, firsts + length)
    breaks = np.append(0, np.cumsum((np.diff(rows) != 1) & (numbering != "d4rl")))
    kept = np.flatnonzero(
        ((high > low) & (breaks[high - 1] == breaks[np.minimum(low, high - 1)])).all(axis=1)
    )
    if not len(kept):
        raise InvalidInput("No labelled segment is a run of this dataset's steps. Check --dataset.")
    notes = [f"The indices count {NUMBERINGS[numbering]}. Segments have {length} rows."]
    if left_out := len(preference) - len(kept):
        notes.append(f"Left out {counted(left_out, 'label')} whose rows are not consecutive steps here.")
    if firsts.size >= ENOUGH_TO_REACH and firsts.max() + length < end / 2:
        notes.append(
            f"The labels reach only row {firsts.max() + length:,} of {end:,}. Check that this is the dataset "
            "that was labelled."
        )
    labels = unsigned(*dataset.locate(rows[low[kept]]), (high - low)[kept], preference[kept])
    return replace(labels, crossing="d4rl" if numbering == "d4rl" else "all", notes=notes)
