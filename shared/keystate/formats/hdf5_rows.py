"""Rows of an HDF5 array, by the quickest way that there is for it."""

import math
from concurrent.futures import Executor
from itertools import product
from pathlib import Path

import h5py
import numpy as np
from isal import isal_zlib

# Smaller arrays are not worth threads, and larger bands not their memory.
LEAST_BYTES, BAND_BYTES = 2**20, 256 * 2**20


def open_hdf5(path: Path, mode: str = "r") -> h5py.File:
    """Its cache of metadata would grow to hundreds of megabytes, for episodes that are each visited once."""
    file = h5py.File(path, mode)
    cache = file.id.get_mdc_config()
    cache.max_size = cache.initial_size
    file.id.set_mdc_config(cache)
    return file


def plain_rows(file: h5py.File, name: str, start: int, stop: int) -> np.ndarray:
    # The low-level objects are several times cheaper to make, and Minari has six for each episode.
    array = h5py.h5d.open(file.id, name.encode())
    shape, dtype = array.shape, array.dtype
    if dtype.kind in "biuf" and (not shape or stop - start == shape[0]):
        array.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.empty(shape, dtype))
        return values
    return np.asarray(h5py.Dataset(array)[slice(start, stop) if shape else ()])


class DeflatedRows:
    """For gzipped arrays, such as D4RL's. HDF5 would inflate on one thread, more slowly than ISA-L, and anew
    for each read. A band is the chunks that share their rows. The last one is kept for the next read."""

    def __init__(self, array: h5py.h5d.DatasetID, threads: Executor) -> None:
        self._array, self._threads = array, threads
        self._chunk: tuple[int, ...] = array.get_create_plist().get_chunk()
        self._kept: tuple[int, np.ndarray] | None = None

    @staticmethod
    def suits(array: h5py.h5d.DatasetID, layout: h5py.h5p.PropDCID) -> bool:
        if layout.get_nfilters() != 1 or layout.get_filter(0)[0] != h5py.h5z.FILTER_DEFLATE:
            return False
        shape, dtype, chunk = array.shape, array.dtype, layout.get_chunk()
        counts = [math.ceil(side / size) for side, size in zip(shape, chunk, strict=True)]
        return bool(
            dtype.kind in "iuf"
            and math.prod(shape) * dtype.itemsize >= LEAST_BYTES
            and math.prod(chunk) * math.prod(counts[1:]) * dtype.itemsize <= BAND_BYTES
            and array.get_type() == h5py.h5t.py_create(dtype)
            and array.get_num_chunks() == math.prod(counts)
        )

    def _band(self, first: int) -> np.ndarray:
        if self._kept and self._kept[0] == first:
            return self._kept[1]
        self._kept, (rows, *sides), dtype = None, self._array.shape, self._array.dtype
        band, size = np.empty((min(self._chunk[0], rows - first), *sides), dtype), math.prod(self._chunk)

        def fill(corner: tuple[int, ...]) -> None:
            skipped, data = self._array.read_direct_chunk((first, *corner))
            if not skipped & 1:
                data = (stream := isal_zlib.decompressobj()).decompress(data, size * dtype.itemsize + 1)
                if not stream.eof:
                    raise ValueError("a chunk does not end where it should")
            place = band[:, *(slice(at, at + side) for at, side in zip(corner, self._chunk[1:], strict=True))]
            place[...] = np.frombuffer(data, dtype).reshape(self._chunk)[*map(slice, place.shape)]

        corners = list(product(*map(range, [0] * len(sides), sides, self._chunk[1:])))
        list((self._threads.map if len(corners) > 1 else map)(fill, corners))
        self._kept = first, band
        return band

    def __call__(self, start: int, stop: int) -> np.ndarray:
        shape, size = self._array.shape, self._chunk[0]
        rows = np.empty((stop - start, *shape[1:]), self._array.dtype)
        for first in range(start - start % size, stop, size):
            low, high = max(start, first), min(stop, first + size)
            rows[low - start : high - start] = self._band(first)[low - first : high - first]
        if stop == shape[0]:
            self._kept = None
        return rows
