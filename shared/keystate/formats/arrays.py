"""Files of named arrays, HDF5 and npz alike, as a tree of columns that are read a few rows at a time."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

import h5py
import numpy as np

from keystate import limits
from keystate.errors import InvalidInput
from keystate.formats.guards import check_listing, check_unpacked, reading, zip_members
from keystate.formats.hdf5_rows import DeflatedRows, open_hdf5, plain_rows
from keystate.settings import usable_cores

BLOCK_BYTES = 32 * 2**20
INFLATING_THREADS = 4
_NPY_HEADER_BYTES = 4096
_NPY_HEADERS = {1: np.lib.format.read_array_header_1_0, 2: np.lib.format.read_array_header_2_0}


@dataclass(frozen=True)
class Column:
    """An array that is still in its file. `fetch` gives the rows from one number up to another."""

    name: str
    file: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[int, int], np.ndarray]

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return len(self) * self.row_bytes

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "biuf"

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """A lone value counts as one row."""
        if self.dtype.kind not in "biufSU":
            raise InvalidInput(
                f"`{self.name}` in {self.file.name} is of type {self.dtype}, not real numbers. "
                "Save it as one array of numbers: keystate loads no pickled objects."
            )
        stop = len(self) if stop is None else min(stop, len(self))
        limits.check_episode(f"One episode of `{self.name}`", (stop - start) * self.row_bytes)
        with reading(self.file.name, self.file.parent):
            return self.fetch(start, stop).reshape(stop - start, *self.shape[1:])

    def as_one_row(self) -> "Column":
        return replace(self, shape=(1,))

    def blocks(self) -> Iterator[np.ndarray]:
        rows = max(1, BLOCK_BYTES // max(1, self.row_bytes))
        return (self.read(start, start + rows) for start in range(0, len(self), rows))


Tree: TypeAlias = dict[str, "Column | Tree"]


def columns_of(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf, with its path."""
    for key, node in tree.items():
        if isinstance(node, Mapping):
            yield from columns_of(node, f"{prefix}{key}/")
        else:
            yield prefix + key, node


def tree_of(leaves: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, leaf in leaves.items():
        *groups, key = path.split("/")
        group = tree
        for name in groups:
            group = group.setdefault(name, {})
        group[key] = leaf
    return tree


def column_in(tree: Tree, key: str, place: str) -> Column:
    column = tree.get(key)
    if not isinstance(column, Column):
        raise InvalidInput(f"{place} has no array `{key}`. Add it, or copy or download the file again.")
    return column


class _NpyRows:
    """Rows of a .npy stream. It may be compressed, and is then quick only if read in order."""

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self._open = open_stream
        self._stream: IO[bytes] | None = None
        self._whole: np.ndarray | None = None
        with open_stream() as stream:
            header = io.BytesIO(stream.read(_NPY_HEADER_BYTES))
        version, _ = np.lib.format.read_magic(header)
        self.shape, self._by_columns, self.dtype = _NPY_HEADERS[version](header)
        self._offset = header.tell()
        if min(self.shape, default=0) < 0:
            raise ValueError(f"an array has the shape {self.shape}")

    def __call__(self, start: int, stop: int) -> np.ndarray:
        if not self._by_columns:
            width = math.prod(self.shape[1:])
            return self._values(start * width, stop * width)
        if self._whole is None:
            size = math.prod(self.shape)
            limits.check_episode("An array in Fortran order", size * self.dtype.itemsize)
            self._whole = self._values(0, size).reshape(self.shape, order="F")
        return np.atleast_1d(self._whole)[start:stop]

    def _values(self, start: int, stop: int) -> np.ndarray:
        stream = self._stream = self._stream or self._open()
        stream.seek(self._offset + start * self.dtype.itemsize)
        data = stream.read(size := (stop - start) * self.dtype.itemsize)
        if len(data) < size:
            raise EOFError("an array ends early")
        if stop == math.prod(self.shape):
            # Only reading past the end has the checksum tested.
            if stream.read(1):
                raise ValueError("an array goes on beyond its shape")
            self.close()
        return np.frombuffer(data, self.dtype)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None


def npy_column(name: str, file: Path, open_stream: Callable[[], IO[bytes]], stack: ExitStack) -> Column:
    with reading(file.name, file.parent):
        rows = _NpyRows(open_stream)
    stack.callback(rows.close)
    return Column(name, file, rows.shape, rows.dtype, rows)


def _npz_columns(path: Path, stack: ExitStack) -> dict[str, Column]:
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = {each.filename.removesuffix(".npy"): each for each in zip_members(archive, path)}
    return {
        name: npy_column(name, path, partial(archive.open, member), stack)
        for name, member in names.items()
        if name != member.filename
    }


def _hdf5_columns(path: Path, stack: ExitStack) -> dict[str, Column]:
    file, links = stack.enter_context(open_hdf5(path)), dict[str, int]()
    threads = stack.enter_context(ThreadPoolExecutor(min(INFLATING_THREADS, usable_cores())))

    def enough(name: bytes, link: Any) -> bool | None:
        links[name.decode(errors="replace")] = link.type
        return name.count(b"/") > limits.FILE_DEPTH or len(links) > limits.FILE_ARRAYS or None

    file.id.links.visit(enough, info=True)
    check_listing(next(reversed(links), ""), len(links))
    # HDF5 can point at other files, which here would be the server's.
    outside = [name for name, kind in links.items() if kind not in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT)]
    columns = {}
    for name, kind in () if outside else links.items():
        if kind == h5py.h5l.TYPE_SOFT and file.get(name) is None:
            continue
        node = h5py.h5o.open(file.id, name.encode())
        if isinstance(node, h5py.h5d.DatasetID):
            layout = node.get_create_plist()
            if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
                outside.append(name)
            elif (shape := node.shape) is not None:
                deflated = DeflatedRows.suits(node, layout)
                fetch = DeflatedRows(node, threads) if deflated else partial(plain_rows, file, name)
                columns[name] = Column(name, path, shape, node.dtype, fetch)
    if outside:
        raise InvalidInput(f"`{outside[0]}` is stored in another file. Copy its values into {path.name}.")
    return columns


def holds_arrays(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"PK" or bool(h5py.is_hdf5(path))


@contextmanager
def open_arrays(path: Path) -> Iterator[Tree]:
    with ExitStack() as stack:
        with reading(path.name, path.parent):
            columns = (_hdf5_columns if h5py.is_hdf5(path) else _npz_columns)(path, stack)
            tree = tree_of(columns)
        check_unpacked(sum(column.nbytes for column in columns.values()), path)
        yield tree
