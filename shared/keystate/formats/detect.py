"""Choose the reader for an upload."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from keystate.core.progress import Progress
from keystate.episodes import Source
from keystate.errors import InvalidInput
from keystate.formats.d4rl import read_d4rl
from keystate.formats.minari_folder import read_minari
from keystate.specs.options import ImportOptions


@contextmanager
def open_dataset(folder: Path, options: ImportOptions, progress: Progress) -> Iterator[Source]:
    files = sorted(folder.iterdir())
    if (folder / "metadata.json").is_file():
        yield read_minari(folder, options, progress)
    elif len(files) == 1 and files[0].is_file() and h5py.is_hdf5(files[0]):
        with read_d4rl(files[0], options, progress) as source:
            yield source
    else:
        raise InvalidInput(
            f"{files[0].name} is empty, damaged or in a format that keystate does not read. "
            "Give a D4RL HDF5 file, or a Minari dataset's folder or id."
        )
