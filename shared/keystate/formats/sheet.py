"""Label sheets: CSV files as people type them and spreadsheets save them."""

import csv
import io
import re
from array import array
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from keystate import limits
from keystate.errors import InvalidInput, TooLarge
from keystate.labels import Labels

NUMBERS = ("episode_a", "episode_b", "start_a", "start_b", "length")
REQUIRED = ("episode_a", "start_a", "episode_b", "start_b", "length", "preferred")
WINNERS = {"a": 1.0, "b": 0.0, "tie": 0.5}
SEPARATORS = ",;\t|"
HEADER_WITHIN = 100

# 50, 50.0 or 50,00; or grouped thousands. One mark before exactly three digits could be either.
_WHOLE = re.compile(r"\+?(\d+)(?:[.,](?:0{1,2}|0{4,})?)?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ '\u2019\u00a0\u202f]\d{3})+", re.ASCII)
_UNGROUPED = re.compile(r"(0|\d{4,})[.,]000", re.ASCII)
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?e\+?\d{1,2}", re.ASCII | re.IGNORECASE)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows with their numbers, as a spreadsheet would show them."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=False
    )
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InvalidInput(f"Row {number + 1} cannot be read ({error}). Look for a stray quote.") from None


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]*([ab])$", r"_\1", cell.lower().lstrip("#\ufeff ")) for cell in cells]


def _header(text: str) -> tuple[str, int, list[str]]:
    """The separator, and the number and column names of the row that names most of the columns."""
    opening = text[:100_000]
    candidates = [
        (separator, number, _column_names(cells))
        for separator in SEPARATORS
        for number, cells in islice(_rows(opening, separator), HEADER_WITHIN)
    ]
    if not candidates:
        raise InvalidInput("The sheet is empty.")
    separator, number, names = max(candidates, key=lambda found: len(set(REQUIRED) & set(found[2])))
    if missing := [name for name in REQUIRED if name not in names]:
        raise InvalidInput(
            f"The sheet has no column {', '.join(missing)}. It needs a header row with "
            f"{', '.join(REQUIRED)}, separated by commas, semicolons or tabs."
        )
    if doubled := [name for name in (*REQUIRED, "annotator") if names.count(name) > 1]:
        raise InvalidInput(f"The sheet has more than one column {doubled[0]}. Keep only one.")
    return separator, number, names


def _whole_number(cell: str, column: str, row: int) -> int:
    if len(cell) < 10 and cell.isascii() and cell.isdigit():
        return int(cell)
    value = None
    if len(cell) < 40:
        if match := _WHOLE.fullmatch(cell) or _UNGROUPED.fullmatch(cell):
            value = float(match[1])
        elif _GROUPED.fullmatch(cell):
            value = float(re.sub(r"\D", "", cell))
        elif _SCIENTIFIC.fullmatch(cell):
            value = float(cell)
    if value is None or not value.is_integer() or value > limits.DATASET_STEPS:
        raise InvalidInput(
            f"Row {row}: {column} is {cell!r:.40}. Write a whole number from 0 to {limits.DATASET_STEPS}, "
            "with no thousands separator."
        )
    return int(value)


def _preference(cell: str, row: int) -> float:
    if cell.lower() in WINNERS:
        return WINNERS[cell.lower()]
    if re.fullmatch(r"-?[\d.,]+", cell):
        raise InvalidInput(
            f"Row {row}: preferred is {cell!r:.40}, which is ambiguous: tools disagree on whether 0 or 1 "
            "means that the first segment wins. Write a, b or tie."
        )
    raise InvalidInput(f"Row {row}: preferred is {cell!r:.40}. Write a, b or tie, or delete the row.")


def _text(path: Path) -> str:
    if path.stat().st_size > limits.SHEET_BYTES:
        raise TooLarge(f"A sheet takes at most {limits.SHEET_BYTES >> 20} MiB. Remove columns or rows.")
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.") from None


def read_sheet(path: Path) -> Labels:
    text = _text(path)
    separator, header_row, names = _header(text)
    numeric = [(name, names.index(name)) for name in NUMBERS]
    winner = names.index("preferred")
    annotator = names.index("annotator") if "annotator" in names else None
    numbers, places, annotators, preference = array("q"), array("q"), array("q"), array("d")
    people: dict[str, int] = {}
    for row, cells in islice(_rows(text, separator), header_row, None):
        # Sheets pasted together repeat their header.
        if not any(cells) or (len(cells) > winner and _column_names([cells[winner]]) == ["preferred"]):
            continue
        if any(cells[len(names) :]):
            raise InvalidInput(
                f"Row {row} has more cells than the header. Quote cells that hold {separator!r}."
            )
        if any("\n" in cell and cell.count(separator) >= len(REQUIRED) - 1 for cell in cells):
            raise InvalidInput(f"Row {row} has a quote that swallows the rows after it. Close or remove it.")
        cells += [""] * (len(names) - len(cells))
        numbers.extend([_whole_number(cells[column], name, row) for name, column in numeric])
        if not 1 <= numbers[-1] <= limits.SEGMENT_STEPS:
            raise InvalidInput(
                f"Row {row}: length is {numbers[-1]}. Use 1 to {limits.SEGMENT_STEPS:,} steps."
            )
        preference.append(_preference(cells[winner], row))
        annotators.append(people.setdefault("" if annotator is None else cells[annotator], len(people)))
        places.append(row)
        if len(places) > limits.LABELS:
            raise TooLarge(f"A sheet holds at most {limits.LABELS:,} labels.")
    if not places:
        raise InvalidInput("The sheet has a header but no labels.")
    table = np.array(numbers).reshape(-1, len(NUMBERS))
    return Labels(
        episodes=table[:, 0:2],
        starts=table[:, 2:4],
        lengths=table[:, 4],
        preference=np.array(preference),
        annotators=np.array(annotators),
        annotator_names=tuple(people),
        places=np.array(places),
    )
