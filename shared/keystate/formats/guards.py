"""What every reader does about files that are damaged, or far larger than they look."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keystate import limits
from keystate.errors import InvalidInput, KeystateError, TooLarge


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


def check_unpacked(size: int, *files: Path) -> None:
    """Refuse what these files say that they hold, before any of it is unpacked."""
    limits.check_dataset(0, size)
    limits.check_expansion(size, sum(file.stat().st_size for file in files))


def check_room(size: int, folder: Path) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise TooLarge(
            f"This needs {size / 2**30:,.1f} GiB, and the worker's disk has {free / 2**30:,.1f} free. "
            "Make room, as with `keystate storage collect`, or take a part of the data."
        )


def check_listing(name: str, count: int) -> None:
    if name.count("/") > limits.FILE_DEPTH or count > limits.FILE_ARRAYS:
        raise TooLarge(
            f"A file holds at most {limits.FILE_ARRAYS:,} arrays, nested {limits.FILE_DEPTH} deep. "
            "Flatten it, or import it in parts."
        )


def zip_members(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    if sum(member.compress_size for member in archive.infolist()) > path.stat().st_size:
        raise ValueError("its parts are larger than the whole")
    for member in archive.infolist():
        check_listing(member.filename, len(archive.filelist))
        # The other methods unpack without bound, whatever size is stated.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidInput(f"{member.filename} is compressed in an unusual way. Save the file again.")
    return archive.infolist()
