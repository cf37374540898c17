"""The rows of a CSV file or a workbook, as text, with the numbers that a spreadsheet shows beside them."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from keystate import limits
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.guards import reading, zip_members

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100
WORKBOOK_ROWS = 2**20

Rows = Iterator[tuple[int, list[str]]]


class _Read(Protocol):
    def __call__(self, width: int | None) -> Rows:
        """Without `width`, only as many rows as may hold the header."""


@dataclass(frozen=True)
class Grid:
    """One tab of a workbook, or one way to split a text file."""

    rows: _Read
    tab: str | None = None
    separator: str | None = None


def _csv_rows(text: str, separator: str, width: int | None) -> Rows:
    lines = io.StringIO(text if width else text[:100_000], newline="")
    number = 0
    try:
        for number, cells in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1
        ):
            if not width and number > HEADER_WITHIN:
                return
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InvalidInput(f"Row {number + 1} cannot be read ({error}). Look for a stray quote.") from None


def _tab_rows(path: Path, tab: Any, width: int | None) -> Rows:
    # The size that a tab states is often wrong, and rows beyond it would be lost.
    tab.reset_dimensions()
    rows = tab.iter_rows(max_col=width or limits.SHEET_COLUMNS, values_only=True)
    with reading(path.name, path.parent):
        for number, values in zip(
            range(1, 1 + (WORKBOOK_ROWS if width else HEADER_WITHIN)), rows, strict=False
        ):
            yield number, ["" if value is None else str(value).strip() for value in values]


def _check_size(size: int) -> None:
    if size > limits.SHEET_BYTES:
        raise TooLarge(
            f"A sheet takes at most {limits.SHEET_BYTES >> 20} MiB unpacked. Remove columns or rows."
        )


@contextmanager
def _workbook(path: Path) -> Iterator[list[Grid]]:
    import openpyxl

    # It warns of styles and rules that it does not know, which make no difference here.
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        with reading(path.name, path.parent):
            archive = zipfile.ZipFile(stream)
            _check_size(sum(member.file_size for member in zip_members(archive, path)))
            # openpyxl unpacks some parts whole, and so must not meet one that understates its size.
            if archive.testzip():
                raise ValueError("a part fails its checksum")
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise InvalidInput(f"{path.name} is not an xlsx workbook. Save it as one, or as CSV UTF-8.")
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield [Grid(partial(_tab_rows, path, tab), tab=tab.title) for tab in book.worksheets]


@contextmanager
def open_grids(path: Path) -> Iterator[list[Grid]]:
    _check_size(path.stat().st_size)
    data = path.read_bytes()
    if data.startswith(b"PK\x03\x04"):
        with _workbook(path) as grids:
            yield grids
        return
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8, or as xlsx.") from None
    yield [Grid(partial(_csv_rows, text, separator), separator=separator) for separator in SEPARATORS]
