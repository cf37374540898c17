"""One episode of each of Minari's storage formats, as a tree of columns with the same keys."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keystate import limits
from keystate.formats.arrays import Column, Tree
from keystate.formats.arrow import as_numpy
from keystate.formats.guards import check_unpacked

# Arrow's columns are all of one length, so these have a last row that is padding.
_PADDED = ("actions", "rewards", "terminations", "truncations")


def _tree(column: Any, field: Any, file: Path) -> Column | Tree:
    import pyarrow as pa

    if pa.types.is_struct(column.type):
        return {each.name: _tree(column.field(place), each, file) for place, each in enumerate(column.type)}
    values = np.empty(len(column), object)
    # Infos may be of any shape. What matters is checked when it is read.
    with suppress(ValueError):
        values = as_numpy(column)
    if (shape := (field.metadata or {}).get(b"shape")) is not None:
        values = values.reshape(len(values), *map(int, filter(None, shape.split(b","))))
    return Column(field.name, file, values.shape, values.dtype, lambda start, stop: values[start:stop])


def _table(file: Path) -> Any:
    import pyarrow as pa
    from pyarrow import parquet

    if file.suffix != ".parquet":
        return pa.ipc.open_file(pa.memory_map(str(file))).read_all()
    stored = parquet.ParquetFile(file)
    groups = map(stored.metadata.row_group, range(stored.metadata.num_row_groups))
    values = sum(group.column(number).num_values for group in groups for number in range(group.num_columns))
    limits.check_episode(f"Episode {file.parent.name}", values)
    check_unpacked(values, file)
    return stored.read(use_threads=False)


def _shortened(node: Column | Tree) -> Column | Tree:
    if isinstance(node, Column):
        return replace(node, shape=(max(0, len(node) - 1), *node.shape[1:]))
    return {key: _shortened(child) for key, child in node.items()}


def arrow_episode(folder: Path, data_format: str) -> Tree:
    import pyarrow as pa

    files = sorted(folder.glob(f"[!_.]*.{data_format}"), key=lambda file: (len(file.name), file.name))
    if not files:
        raise FileNotFoundError("its file is missing")
    table = pa.concat_tables(map(_table, files))
    table.validate(full=True)
    tree = {field.name: _tree(table[field.name].combine_chunks(), field, files[0]) for field in table.schema}
    return {key: _shortened(node) if key in _PADDED else node for key, node in tree.items()}
