"""The whole way that an import or an export goes, less the network."""

from keystate.client import sources
from keystate.core.progress import no_progress
from keystate.specs import jobs
from keystate.specs.results import ExportInfo, PreferencesInfo
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import read_labels
from keystate.storage.uploads import write_upload
from keystate_services.preferences import importing
from keystate_services.runtime.workspace import Workspace
from keystate_services.scoring.exporting import write_export


def _uploaded(artifacts, sending):
    with sending as files:
        return write_upload(artifacts, [(name, file.read_bytes()) for name, file in files.items()])


def import_dataset(artifacts, source, **options):
    work = Workspace(artifacts, {"upload": _uploaded(artifacts, sources.dataset_upload(source))}, no_progress)
    return Dataset(artifacts, importing.read_dataset(jobs.ReadDataset(**options), work))


def import_labels(artifacts, source, dataset=None, **options):
    """Their description, and the labels as they are stored."""
    inputs = {"upload": _uploaded(artifacts, sources.labels_upload(source))}
    inputs |= {"dataset": dataset.info.digest} if dataset else {}
    digest = importing.read_labels(jobs.ReadLabels(**options), Workspace(artifacts, inputs, no_progress))
    return artifacts.info(digest, PreferencesInfo), read_labels(artifacts, digest)


def export_dataset(artifacts, dataset, kind, folder):
    spec = jobs.WriteExport(format=kind, minari_id="exported-v0")
    digest = write_export(spec, Workspace(artifacts, {"dataset": dataset.info.digest}, no_progress))
    for name, blob in artifacts.manifest(digest, ExportInfo).blobs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(artifacts.content(blob))
    return folder if kind == "minari" else folder / "dataset.hdf5"
