"""RL Unplugged's Atari episodes: TFRecord files, gzipped or not, with one record for each episode."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import google_crc32c
import numpy as np
from isal import igzip

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.frames import decoded
from keystate.formats.guards import reading
from keystate.v1.tfrecord_pb2 import Record

FIELDS = ("observations", "actions", "discounts")


def checksum(data: bytes) -> bytes:
    """TFRecord's masked CRC-32C."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _opens_a_record(header: bytes) -> bool:
    return header[8:] == checksum(header[:8])


def _unpacked(file: IO[bytes]) -> IO[bytes]:
    header = file.read(12)
    file.seek(0)
    return igzip.open(file) if header.startswith(b"\x1f\x8b") and not _opens_a_record(header) else file


def is_tfrecord(path: Path) -> bool:
    with reading(path.name, path.parent), path.open("rb") as file:
        return _opens_a_record(_unpacked(file).read(12))


def _records(stream: IO[bytes]) -> Iterator[Record]:
    while header := stream.read(12):
        if not _opens_a_record(header):
            raise ValueError("a record's length fails its checksum")
        (size,) = struct.unpack("<Q", header[:8])
        if size > limits.RECORD_BYTES:
            raise TooLarge(f"A record takes at most {limits.RECORD_BYTES >> 20} MiB. Split the episode.")
        if checksum(data := stream.read(size)) != stream.read(4):
            raise ValueError("a record fails its checksum")
        yield Record.FromString(data)


def _episode(number: int, record: Record) -> Episode:
    fields = record.fields.by_name
    if missing := [name for name in FIELDS if name not in fields]:
        raise InvalidInput(
            f"A record has no `{missing[0]}`; it holds {', '.join(sorted(fields)[:8])}. "
            "Of RL Unplugged, give the Atari files with whole episodes (atari_episodes)."
        )
    rewards = fields["unclipped_rewards" if "unclipped_rewards" in fields else "clipped_rewards"]
    return Episode(
        number,
        states=decoded(fields["observations"].strings.value, "PNG"),
        actions=np.array(fields["actions"].integers.value, np.int64),
        rewards=np.array(rewards.floats.value, np.float32),
        terminated=fields["discounts"].floats.value[-1:] == [0],
        final_state=None,
    )


def read_rl_unplugged(files: Sequence[Path], progress: Progress) -> Source:
    def episodes() -> Iterator[Episode]:
        number = 0
        for place, path in enumerate(files):
            with reading(path.name, path.parent), path.open("rb") as file:
                for record in _records(_unpacked(file)):
                    progress((place + file.tell() / path.stat().st_size) / len(files))
                    yield _episode(number, record)
                    number += 1

    return Source(episodes(), None, format="RL Unplugged")
