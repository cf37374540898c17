"""Specs and arrays as protobuf messages, and back."""

from collections.abc import Iterator
from typing import IO, TypeVar

import numpy as np
from google.protobuf import json_format
from google.protobuf.message import Message

from keystate import limits
from keystate.errors import InvalidInput
from keystate.specs.base import Spec
from keystate.v1.common_pb2 import FilePiece, Tensor

M = TypeVar("M", bound=Message)
S = TypeVar("S", bound=Spec)

CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.max_send_message_length", limits.MESSAGE_BYTES),
    # A watch can be silent for hours. Pings notice a peer that has vanished, and keep load balancers open.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)
# The trailing metadata of an error that keystate or its proxy wrote, as against a broken connection.
OWN_ERROR = "keystate-error"
# Its value where the same call will succeed once the server is less busy.
OVERLOADED = "overloaded"
CHUNK_BYTES = 2**20
_DTYPES = {name: np.dtype(name).newbyteorder("<") for name in ("float32", "float64", "bool", "uint8")}
_SENT_AS = {"?": "bool", "B": "uint8"}


def to_message(spec: Spec, kind: type[M], /, **changes: str) -> M:
    return json_format.ParseDict(spec.model_dump(mode="json", exclude_none=True) | changes, kind())


def from_message(message: Message, kind: type[S]) -> S:
    fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
    return kind.checked(**fields)


def fill_tensor(tensor: Tensor, array: np.ndarray) -> None:
    """In place, which spares a copy of the bytes."""
    tensor.dtype = dtype = _SENT_AS.get(array.dtype.char, "float32")
    tensor.shape.extend(array.shape)
    tensor.data = array.astype(_DTYPES[dtype], copy=False).tobytes()


def from_bytes(data: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """A read-only view of them."""
    if dtype not in _DTYPES:
        raise InvalidInput(f"A tensor's dtype must be bool, uint8, float32 or float64, not {dtype!r:.40}.")
    try:
        return np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
    except ValueError:
        raise InvalidInput(f"A {dtype} tensor of shape {shape[:8]} cannot have {len(data)} bytes.") from None


def from_tensor(tensor: Tensor) -> np.ndarray:
    return from_bytes(tensor.data, tensor.dtype, tuple(tensor.shape[:]))


def file_pieces(path: str, stream: IO[bytes]) -> Iterator[FilePiece]:
    while data := stream.read(CHUNK_BYTES):
        yield FilePiece(path=path, data=data)
