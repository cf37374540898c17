"""Pickles of a list or an array of numbers. Nothing that a file names is imported or called.

Not even numpy's own constructors are, since a crafted dtype has them take raw bytes for objects.
"""

import io
import pickle
import pickletools
import re
from pathlib import Path
from typing import Any

import numpy as np

from keystate import limits
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.guards import reading

_NUMBER_TYPE = re.compile(r"[iu][1248]|f[248]|b1")
# Hashing deeply nested keys can overflow the stack.
_REFUSED_OPERATIONS = re.compile("DICT|SET|ADDITEMS")


class _Type:
    def __init__(self, code: str, *ignored: object) -> None:
        if not _NUMBER_TYPE.fullmatch(code):
            raise ValueError("it holds things other than numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class _Array:
    def __init__(self, *ignored: object) -> None:
        self.values = np.empty(())

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, shape, kind, _, data = state
        self.values = _from_buffer(data, kind, shape).values


def _from_buffer(data: bytes, kind: _Type, shape: tuple[int, ...], *ignored: object) -> _Array:
    array = _Array()
    array.values = np.frombuffer(data, kind.dtype).reshape(shape)
    return array


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(io.BytesIO(data))
        self._name, self._room = name, len(data)

    def _as_bytes(self, text: str, encoding: str) -> bytes:
        """Protocol 2 keeps bytes as text. One text may be named any number of times."""
        self._room -= len(text)
        if self._room < 0:
            raise ValueError("it repeats itself")
        return text.encode("latin-1")

    def find_class(self, module: str, name: str) -> Any:
        # Functions made anew, since a pickle can set attributes of whatever it is handed.
        if re.fullmatch(r"numpy(\._?core\.(multiarray|numeric))?", module):
            if name in ("ndarray", "_reconstruct"):
                return lambda *ignored: _Array()
            if name == "dtype":
                return lambda *given: _Type(*given)
            if name == "scalar":
                return lambda kind, data: _from_buffer(data, kind, ()).values.item()
            if name == "_frombuffer":
                return lambda *given: _from_buffer(*given)
        if (module, name) == ("_codecs", "encode"):
            return lambda *given: self._as_bytes(*given)
        raise InvalidInput(
            f"{self._name} asks for {f'{module}.{name}'!r:.80}, and keystate runs no code from a file. "
            "Save the labels as a plain list or array of numbers."
        )


def read_numbers(path: Path) -> np.ndarray:
    if path.stat().st_size > limits.PICKLE_BYTES:
        raise TooLarge(f"{path.name} is over {limits.PICKLE_BYTES >> 20} MiB. Give the labels as a sheet.")
    data, remedy = path.read_bytes(), "Save the labels as a plain list or array of numbers."
    with reading(path.name, path.parent):
        # This also finds lengths beyond the file's end, for which the unpickler would first make room.
        for operation, argument, _ in pickletools.genops(data):
            sized = operation.name in ("PUT", "LONG_BINPUT", "FRAME")
            if _REFUSED_OPERATIONS.search(operation.name) or (sized and int(argument or 0) > len(data)):
                raise InvalidInput(f"{path.name} is damaged, or holds more than numbers. {remedy}")
        found = _Unpickler(data, path.name).load()
        if isinstance(found, list | tuple) and all(isinstance(each, int | float) for each in found):
            return np.array(found, np.float64)
    values = found.values if isinstance(found, _Array) else None
    if not isinstance(values, np.ndarray) or not values.ndim or values.size != len(values):
        raise InvalidInput(f"{path.name} does not hold one number for each pair. {remedy}")
    return values.ravel()
