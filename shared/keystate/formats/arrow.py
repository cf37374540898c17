"""Arrow's columns as numpy's."""

from typing import Any

import numpy as np


def as_numpy(column: Any) -> np.ndarray:
    """Lists within lists become further axes."""
    shape = [len(column)]
    while hasattr(column.type, "value_type"):
        lengths = np.asarray(column.value_lengths())
        if column.null_count or (len(lengths) and np.ptp(lengths)):
            raise ValueError("the rows of an array differ in length")
        column, shape = column.flatten(), [*shape, int(lengths.max(initial=0))]
    return np.asarray(column.to_numpy(zero_copy_only=False)).reshape(shape)
