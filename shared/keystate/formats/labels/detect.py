"""Choose the reader for a file of labels."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from keystate import limits
from keystate.core.progress import Progress
from keystate.errors import InvalidInput
from keystate.formats.arrays import Tree, column_in, open_arrays
from keystate.formats.datasets.ipl import OwnSegments
from keystate.formats.datasets.steps import single_numbers
from keystate.formats.guards import reading
from keystate.formats.labels.published import read_published
from keystate.formats.labels.sheet import read_sheet
from keystate.labels import Labels, preferences_from, unsigned
from keystate.specs.options import LabelOptions
from keystate.storage.artifacts import Artifacts
from keystate.storage.dataset_writing import write_dataset
from keystate.storage.datasets import Dataset


def _is_npz(path: Path) -> bool:
    with path.open("rb") as stream, reading(path.name, path.parent):
        if (opening := stream.read(4)).startswith(b"\x80"):
            raise InvalidInput(
                f"{path.name} is a pickle. Keep the names that Preference Transformer or Uni-RLHF gave the "
                "three files, or write the labels as a sheet."
            )
        return opening == b"PK\x03\x04" and any(
            each.endswith(".npy") for each in zipfile.ZipFile(stream).namelist()
        )


def _needed(dataset: Dataset | None) -> Dataset:
    if dataset is None:
        raise InvalidInput("These labels refer to a dataset's steps. Name that dataset with --dataset.")
    return dataset


def _with_own_states(
    path: Path, tree: Tree, artifacts: Artifacts, progress: Progress
) -> tuple[Dataset, Labels]:
    segments, given = OwnSegments(path, tree), column_in(tree, "label", path.name)
    if len(given) != segments.pairs:
        raise InvalidInput(
            f"{path.name} has {segments.pairs} pairs and {len(given)} labels. Give one for each."
        )
    preference = preferences_from(single_numbers(given), "`label`")
    dataset = Dataset(artifacts, write_dataset(artifacts, segments.source(progress)))
    if dataset.info.longest > limits.SEGMENT_STEPS:
        raise InvalidInput(f"A segment has at most {limits.SEGMENT_STEPS:,} steps. Shorten them.")
    episodes = segments.episodes
    labels = unsigned(episodes, np.zeros_like(episodes), dataset.episodes.lengths[episodes], preference)
    return dataset, replace(labels, notes=[f"The file's own states are the dataset {dataset.info.digest}."])


def read_label_file(
    path: Path, artifacts: Artifacts, dataset: Dataset | None, options: LabelOptions, progress: Progress
) -> tuple[Dataset, Labels]:
    """The labels, and the dataset that they are on."""
    if not _is_npz(path):
        return _needed(dataset), read_sheet(path, options)
    if options.first_wins:
        raise InvalidInput("In this format 0 means that the first segment wins. Leave out --first-wins.")
    with open_arrays(path) as tree:
        if "first_rows" in tree:
            return _needed(dataset), read_published(path, tree, _needed(dataset), options)
        if "obs_1" not in tree:
            raise InvalidInput(
                f"{path.name} has no `obs_1`, as IPL's labels have; it holds {', '.join(list(tree)[:8])}. "
                "If it is a dataset, use `keystate dataset import`."
            )
        if dataset or options.length:
            raise InvalidInput(f"{path.name} brings its own segments. Leave out --dataset and --length.")
        return _with_own_states(path, tree, artifacts, progress)
