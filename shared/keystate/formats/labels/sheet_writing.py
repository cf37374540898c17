"""Labels as a CSV sheet, which reads back as the same labels."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np

from keystate.labels import Labels

REQUIRED = ("episode_a", "start_a", "episode_b", "start_b", "length", "preferred")
CROSSING, SAMPLING, ACTIVE = "crossing", "sampling", "active"
WINNERS = {"a": 1.0, "b": 0.0, "tie": 0.5}
ROWS_IN_A_PIECE = 10_000

# A spreadsheet takes such text for a formula, unless a quote mark comes first.
_FORMULA = re.compile(r"'*\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


def escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescaped(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def _columns(labels: Labels) -> dict[str, np.ndarray]:
    sides = {"episode": labels.episodes, "start": labels.starts}
    columns = {f"{name}_{side}": both[:, at] for at, side in enumerate("ab") for name, both in sides.items()}
    first, second = labels.lengths.T
    columns |= {"length": first} if (first == second).all() else {"length_a": first, "length_b": second}
    words = np.array(sorted(WINNERS, key=WINNERS.__getitem__), object)
    columns["preferred"] = words[(2 * labels.preference).astype(int)]
    if any(labels.annotator_names):
        columns["annotator"] = np.array(list(map(escaped, labels.annotator_names)), object)[labels.annotators]
    if labels.crossing:
        columns[CROSSING] = np.broadcast_to(labels.crossing, len(first))
    if labels.active:
        columns[SAMPLING] = np.broadcast_to(ACTIVE, len(first))
    return columns


def sheet_pieces(labels: Labels) -> Iterator[bytes]:
    columns = _columns(labels)
    yield ",".join(columns).encode() + b"\r\n"
    for start in range(0, len(labels.preference), ROWS_IN_A_PIECE):
        cells = (column[start : start + ROWS_IN_A_PIECE].tolist() for column in columns.values())
        csv.writer(text := io.StringIO()).writerows(zip(*cells, strict=True))
        yield text.getvalue().encode()
