"""Choose the reader for a file of labels."""

import zipfile
from pathlib import Path

from keystate.core.progress import Progress
from keystate.errors import InvalidInput
from keystate.formats.guards import reading
from keystate.formats.labels.sheet import read_sheet
from keystate.labels import Labels
from keystate.specs.options import LabelOptions
from keystate.storage.artifacts import Artifacts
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


def read_label_file(
    path: Path, artifacts: Artifacts, dataset: Dataset | None, options: LabelOptions, progress: Progress
) -> tuple[Dataset, Labels]:
    """The labels, and the dataset that they are on."""
    if _is_npz(path):
        # Only now, so that a sheet does not wait for h5py and Gymnasium to load.
        from keystate.formats.labels.npz import read_npz

        return read_npz(path, artifacts, dataset, options, progress)
    if dataset is None:
        raise InvalidInput("A label sheet refers to a dataset's episodes. Name that dataset with --dataset.")
    return dataset, read_sheet(path, options)
