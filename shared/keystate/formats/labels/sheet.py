"""Label sheets, as people type them and spreadsheets save them."""

import re
from array import array
from itertools import islice
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from keystate import limits
from keystate.errors import InvalidInput
from keystate.formats.labels.cells import Grid, open_grids
from keystate.formats.labels.sheet_writing import ACTIVE, CROSSING, REQUIRED, SAMPLING, WINNERS, unescaped
from keystate.labels import Labels, numbered_winners
from keystate.specs.options import LabelOptions
from keystate.specs.results import Crossing

_KNOWN = (*REQUIRED, "length_a", "length_b", "annotator", CROSSING, SAMPLING)

# 50, 50.0 or 50,00; or grouped thousands. One mark before exactly three digits could be either.
_WHOLE = re.compile(r"\+?(\d+)(?:[.,](?:0{1,2}|0{4,})?)?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ '\u2019\u00a0\u202f]\d{3})+", re.ASCII)
_UNGROUPED = re.compile(r"(0|\d{4,})[.,]000", re.ASCII)
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?e\+?\d{1,2}", re.ASCII | re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


class _Header(NamedTuple):
    grid: Grid
    row: int
    names: list[str]

    def missing(self, options: LabelOptions) -> list[str]:
        sides = {"length_a", "length_b"} & set(self.names)
        has_length = len(sides) == 2 or (options.length and not sides)
        return [name for name in REQUIRED if name not in self.names and not (name == "length" and has_length)]


def _column_name(cell: str) -> str:
    return re.sub(r"(?<![\s_-])[\s_-]*([ab])$", r"_\1", cell[:100].lower().lstrip("#\ufeff "))


def _header(grids: list[Grid], options: LabelOptions) -> _Header:
    """The row that names most of the columns."""
    best = []
    for grid in grids:
        rows = ((row, [cell and _column_name(cell) for cell in cells]) for row, cells in grid.rows(None))
        found = (_Header(grid, row, names) for row, names in rows if any(names))
        best += sorted(found, key=lambda header: len(header.missing(options)))[:1]
    if not best:
        raise InvalidInput("The sheet is empty.")
    header = min(best, key=lambda header: len(header.missing(options)))
    if missing := header.missing(options):
        raise InvalidInput(
            f"The sheet has no column {', '.join(missing)}. It needs a header row with "
            f"{', '.join(REQUIRED)}, separated by commas, semicolons or tabs."
        )
    if len(tabs := [each.grid.tab for each in best if each.grid.tab and not each.missing(options)]) > 1:
        raise InvalidInput(f"The tabs {', '.join(tabs)} all hold labels. Keep one, or paste them together.")
    if doubled := [name for name in _KNOWN if header.names.count(name) > 1]:
        raise InvalidInput(f"The sheet has more than one column {doubled[0]}. Keep only one.")
    if len(header.names) > limits.SHEET_COLUMNS:
        raise InvalidInput(f"A sheet has at most {limits.SHEET_COLUMNS:,} columns. Remove some.")
    return header


def _whole_number(cell: str, column: str, row: int) -> int:
    if len(cell) < 9 and cell.isascii() and cell.isdigit():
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


def _preference(cell: str, row: int, first_wins: int | None) -> float:
    if cell.lower() in WINNERS:
        return WINNERS[cell.lower()]
    text = cell[:40].replace("\u2212", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
    if number == WINNERS["tie"]:
        return number
    if first_wins is not None and number in (meanings := numbered_winners(first_wins)):
        return meanings[number]
    if first_wins is None and number in (0, 1, -1):
        raise InvalidInput(
            f"Row {row}: preferred is {cell!r:.40}, which is ambiguous: tools disagree on which segment a "
            "number favours. Write a, b or tie. Or give --first-wins 0 if 0 means that a wins, as in "
            "Preference Transformer and IPL, or --first-wins 1 if 1 does, as in imitation."
        )
    raise InvalidInput(f"Row {row}: preferred is {cell!r:.40}. Write a, b or tie, or delete the row.")


def _check_split(cells: list[str], row: int, width: int, separator: str) -> None:
    if any(cells[width:]):
        raise InvalidInput(f"Row {row} has more cells than the header. Quote cells that hold {separator!r}.")
    if any("\n" in cell and cell.count(separator) >= len(REQUIRED) - 2 for cell in cells):
        raise InvalidInput(f"Row {row} has a quote that swallows the rows after it. Close or remove it.")


def _crossing(first_rows: dict[str, int]) -> Crossing | None:
    kinds: dict[str, Crossing | None] = {"": None, **{kind: kind for kind in get_args(Crossing)}}
    for place, (text, row) in enumerate(first_rows.items()):
        if place or text not in kinds:
            raise InvalidInput(
                f"Row {row}: {CROSSING} is {text!r:.40}. Write all in every row or d4rl in every row, or "
                "remove the column."
            )
    return kinds[next(iter(first_rows), "")]


def _lengths(given: np.ndarray, places: np.ndarray, length: int | None) -> np.ndarray:
    lengths = given if given.shape[1] else np.full((len(given), 2), length)
    for label, side in np.argwhere((lengths < 1) | (lengths > limits.SEGMENT_STEPS))[:1]:
        raise InvalidInput(
            f"Row {places[label]}: length is {lengths[label, side]}. Use 1 to {limits.SEGMENT_STEPS:,} steps."
        )
    if length and (lengths != length).any():
        raise InvalidInput("The sheet gives other lengths than --length does. Leave out --length.")
    return lengths


def _labels(header: _Header, options: LabelOptions) -> Labels:
    grid, header_row, names = header
    columns = {name: names.index(name) for name in _KNOWN if name in names}
    own_lengths = [name if name in columns else "length" for name in ("length_a", "length_b")]
    numeric = ["episode_a", "episode_b", "start_a", "start_b", *filter(columns.__contains__, own_lengths)]
    winner, width = columns["preferred"], len(names) if grid.separator else max(columns.values()) + 1
    numbers, places, annotators, preference = array("q"), array("q"), array("q"), array("d")
    people, crossings, active = dict[str, int](), dict[str, int](), False
    for row, cells in islice(grid.rows(width), header_row, None):
        # Sheets pasted together repeat their header.
        if not any(cells) or (len(cells) > winner and cells[winner].lower() == "preferred"):
            if any(cells) and any(
                _column_name("".join(cells[at : at + 1])) != name for name, at in columns.items()
            ):
                raise InvalidInput(
                    f"Row {row} is a header with other columns than the first. Make them alike."
                )
            continue
        if grid.separator:
            _check_split(cells, row, width, grid.separator)
        cells += [""] * (width - len(cells))
        numbers.extend([_whole_number(cells[columns[name]], name, row) for name in numeric])
        preference.append(_preference(cells[winner], row, options.first_wins))
        name = cells[columns["annotator"]] if "annotator" in columns else ""
        annotators.append(people.setdefault(name and unescaped(name), len(people)))
        if CROSSING in columns:
            crossings.setdefault(cells[columns[CROSSING]].lower(), row)
        active |= SAMPLING in columns and cells[columns[SAMPLING]].lower() == ACTIVE
        places.append(row)
        limits.check_labels(len(places))
    if not places:
        raise InvalidInput("The sheet has a header but no labels.")
    table = np.array(numbers).reshape(len(places), -1)
    return Labels(
        episodes=table[:, 0:2],
        starts=table[:, 2:4],
        lengths=_lengths(table[:, 4:], np.array(places), options.length),
        preference=np.array(preference),
        annotators=np.array(annotators),
        annotator_names=tuple(people),
        places=np.array(places),
        crossing=_crossing(crossings),
        active=active,
    )


def read_sheet(path: Path, options: LabelOptions | None = None) -> Labels:
    options = options or LabelOptions()
    with open_grids(path) as grids:
        return _labels(_header(grids, options), options)
