"""The checks that every number from a user passes before anything is computed from it."""

import numpy as np
from numpy.typing import ArrayLike

from keystate import limits
from keystate.errors import InvalidInput


def as_array(values: ArrayLike, what: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError:
        raise InvalidInput(f"{what} differ in length. Give an array with one in each row.") from None


def check_numbers(values: np.ndarray, what: str, *, row: str = "row", first_row: int = 0) -> None:
    """Refuse text, NaN, infinities and huge values, saying where the first one is."""
    if values.dtype.kind not in "biuf":
        raise InvalidInput(f"{what} are of type {values.dtype}, not real numbers.")
    # One quick pass clears nearly every array.
    if values.dtype.kind == "f" and float(np.vdot(values, values)) < limits.MAGNITUDE**2 / 2:
        return
    limit = np.float64(limits.MAGNITUDE)
    if not values.size or (-limit <= values.min() and values.max() <= limit):
        return
    position = np.argwhere(~((-limit <= values) & (values <= limit)))[0]
    place = f"{row} {first_row + position[0]}" + "".join(f", column {index}" for index in position[1:2])
    raise InvalidInput(
        f"{what} hold {values[tuple(position)]:g} at {place}. "
        f"Remove or replace NaN, infinities and values beyond ±{limits.MAGNITUDE:g}."
    )


def check_actions(actions: np.ndarray, states: int) -> None:
    if len(actions) != states:
        raise InvalidInput(f"There are {states:,} states and {len(actions):,} actions. Give one for each.")
    check_numbers(actions, "The actions")


def check_pixels(frames: np.ndarray) -> None:
    """Frames that were scaled already would pass for black ones."""
    if frames.dtype != np.uint8 and (frames != frames.clip(0, 255).astype(np.uint8)).any():
        raise InvalidInput("Pixels must be whole numbers from 0 to 255. Give the frames as uint8, unscaled.")
