"""What every dataset reader does about files that are damaged or reach outside themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from keystate.errors import InvalidInput, KeystateError


@contextmanager
def reading(what: str, folder: Path) -> Iterator[None]:
    """Libraries raise nearly anything for a damaged file. Say that it is the file, and which."""
    try:
        yield
    except (KeystateError, MemoryError):
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".replace(f"{folder}/", "")[:300]
        raise InvalidInput(f"{what} is cut off or damaged ({reason}). Copy or download it again.") from error


def self_contained_arrays(file: h5py.File) -> dict[str, int]:
    """The size in bytes of each array. HDF5 can point at other files, which here would be the server's."""
    sizes = {}

    def visit(name: str, link: object) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name if isinstance(link, h5py.ExternalLink) else None
        # The low-level objects are several times cheaper to make, and Minari has six for each episode.
        node = h5py.h5o.open(file.id, name.encode())
        if isinstance(node, h5py.h5d.DatasetID):
            layout = node.get_create_plist()
            if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
                return name
            sizes[name] = node.get_space().get_simple_extent_npoints() * node.get_type().get_size()
        return None

    if outside := file.visititems_links(visit):
        raise InvalidInput(
            f"`{outside}` is stored in another file. Copy its values into the HDF5 file itself."
        )
    return sizes
