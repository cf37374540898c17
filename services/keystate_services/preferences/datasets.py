"""The job that turns an upload into a dataset."""

from keystate.formats.detect import open_dataset
from keystate.specs.jobs import ReadDataset
from keystate.storage.datasets import write_dataset
from keystate.storage.uploads import unpacked
from keystate_services.runtime.workspace import Workspace


def read_dataset(spec: ReadDataset, work: Workspace) -> str:
    with (
        unpacked(work.artifacts, work.inputs["upload"]) as folder,
        open_dataset(folder, spec, work.progress) as source,
    ):
        return write_dataset(work.artifacts, source)
