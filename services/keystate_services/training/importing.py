"""The job that stores a model which another keystate exported."""

from keystate.formats.model_file import read_model_file
from keystate.specs.jobs import ReadModelFile
from keystate.storage.uploads import only_file
from keystate_services.runtime.workspace import Workspace


def read_model(spec: ReadModelFile, work: Workspace) -> str:
    with only_file(work.artifacts, work.inputs["upload"]) as path:
        model = read_model_file(path)
    with work.artifacts.draft() as draft:
        for name, data in model.blobs.items():
            draft.file(name).write_bytes(data)
        return draft.commit_fields(model.manifest.kind, model.manifest.info, model.manifest.made_with)
