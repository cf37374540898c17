import pytest

from keystate.client.files import dataset_files
from keystate.core.progress import no_progress
from keystate.formats.detect import open_dataset
from keystate.specs.options import ImportOptions
from keystate.storage.datasets import Dataset, write_dataset
from keystate.storage.uploads import unpacked, write_upload


@pytest.fixture
def imported(artifacts):
    """Takes a path the whole way that an import does, less the network."""

    def read(path, **options):
        upload = write_upload(
            artifacts, [(name, file.read_bytes()) for name, file in dataset_files(path).items()]
        )
        with (
            unpacked(artifacts, upload) as folder,
            open_dataset(folder, ImportOptions(**options), no_progress) as source,
        ):
            return Dataset(artifacts, write_dataset(artifacts, source))

    return read
