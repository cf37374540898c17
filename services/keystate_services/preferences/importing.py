"""The jobs that turn an upload into a dataset, or into preferences."""

from keystate.formats.labels.detect import read_label_file
from keystate.specs.jobs import ReadDataset, ReadLabels
from keystate.storage.dataset_writing import write_dataset
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import without_crossing, write_preferences
from keystate.storage.uploads import only_file, unpacked
from keystate_services.runtime.workspace import Workspace


def read_dataset(spec: ReadDataset, work: Workspace) -> str:
    # Only now, so that a sheet does not wait for h5py and Gymnasium to load.
    from keystate.formats.datasets.detect import open_dataset

    with (
        unpacked(work.artifacts, work.inputs["upload"]) as folder,
        open_dataset(folder, spec, work.progress) as source,
    ):
        return write_dataset(work.artifacts, source)


def read_labels(spec: ReadLabels, work: Workspace) -> str:
    given = Dataset(work.artifacts, work.inputs["dataset"]) if "dataset" in work.inputs else None
    with only_file(work.artifacts, work.inputs["upload"]) as path:
        dataset, labels = read_label_file(path, work.artifacts, given, spec, work.progress)
    if spec.drop_crossing:
        labels = without_crossing(dataset, labels)
    return write_preferences(work.artifacts, dataset, labels)
