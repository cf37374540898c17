"""Labels in npz files: IPL's, with their own states, and those that a client made from pickles."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from keystate import limits
from keystate.core.progress import Progress
from keystate.errors import InvalidInput
from keystate.formats.arrays import Tree, column_in, open_arrays
from keystate.formats.datasets.ipl import OwnSegments
from keystate.formats.datasets.steps import single_numbers
from keystate.formats.labels.published import read_published
from keystate.labels import Labels, preferences_from, unsigned
from keystate.specs.options import LabelOptions
from keystate.storage.artifacts import Artifacts
from keystate.storage.dataset_writing import write_dataset
from keystate.storage.datasets import Dataset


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


def read_npz(
    path: Path, artifacts: Artifacts, dataset: Dataset | None, options: LabelOptions, progress: Progress
) -> tuple[Dataset, Labels]:
    if options.first_wins:
        raise InvalidInput("In this format 0 means that the first segment wins. Leave out --first-wins.")
    with open_arrays(path) as tree:
        if "first_rows" in tree:
            if dataset is None:
                raise InvalidInput("These labels number a dataset's rows. Name that dataset with --dataset.")
            return dataset, read_published(path, tree, dataset, options)
        if "obs_1" not in tree:
            raise InvalidInput(
                f"{path.name} has no `obs_1`, as IPL's labels have; it holds {', '.join(list(tree)[:8])}. "
                "If it is a dataset, use `keystate dataset import`."
            )
        if dataset or options.length:
            raise InvalidInput(f"{path.name} brings its own segments. Leave out --dataset and --length.")
        return _with_own_states(path, tree, artifacts, progress)
