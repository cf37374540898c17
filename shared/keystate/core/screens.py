"""Images as models and policies see them: 84×84 and grey, as in DQN. A row holds one such screen."""

import math
from functools import lru_cache

import numpy as np

SIDE = 84
PIXELS = SIDE * SIDE
# ITU-R 601 luma in 256ths. Whole numbers keep every sum exact, so a screen never depends on its batch.
_LUMA = np.array([77, 150, 29], np.float32)
_BLOCK_VALUES = 2**19
_STACK = (4, SIDE, SIDE)
THUMBNAIL_SIDE = 12

Box = tuple[int, int, int, int]
"""Top, bottom, left and right on a screen, as in `screen[top:bottom, left:right]`."""


def is_image(shape: tuple[int, ...]) -> bool:
    """Whether this is the shape of a grey or RGB frame, its channels first or last, or of DQN's stack."""
    if len(shape) != 3:
        return len(shape) == 2 and min(shape) > 4
    channels, *sides = sorted(shape)
    return channels != shape[1] and min(sides) > 4 and (channels in (1, 3) or (channels, *sides) == _STACK)


def is_screen(shape: tuple[int, ...]) -> bool:
    """Whether frames of this shape are 84×84 and grey already."""
    return is_image(shape) and sorted(shape) in ([SIDE, SIDE], [1, SIDE, SIDE], list(_STACK))


def look_alike(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Whether what learned from frames of one shape can take the other: screens may come from any frames."""
    return is_image(first) and is_image(second) and (first == second or is_screen(first) or is_screen(second))


def as_pictures(frames: np.ndarray) -> np.ndarray:
    """A view of each as grey, or as RGB with the channels last. Of a stack, it is the latest frame."""
    if frames.ndim == 4 and frames.shape[1] < frames.shape[3]:
        frames = np.moveaxis(frames, 1, 3)
    return frames[..., -1] if frames.shape[3:] in ((1,), (4,)) else frames


@lru_cache(8)
def _overlaps(size: int) -> np.ndarray:
    """How much of each old pixel lies in each new one, in whole units."""
    units = math.lcm(size, SIDE)
    old, new = (np.arange(count + 1) * (units // count) for count in (size, SIDE))
    shared = np.minimum(new[1:, None], old[1:]) - np.maximum(new[:-1, None], old[:-1])
    return np.asarray(shared.clip(0), np.float32)


def as_screens(frames: np.ndarray) -> np.ndarray:
    """A row of uint8 for each frame. A new pixel is the mean of the area that it covers."""
    count, height, width, *channels = (frames := as_pictures(frames)).shape
    if frames.shape[1:] == (SIDE, SIDE):
        return frames.astype(np.uint8, copy=False).reshape(count, PIXELS)
    down, across = _overlaps(height), _overlaps(width).T
    area, screens = down[0].sum() * across[:, 0].sum(), np.empty((count, SIDE, SIDE), np.uint8)
    block = max(1, _BLOCK_VALUES // (height * width * 3))
    for start in range(0, count, block):
        grey = frames[start : start + block].astype(np.float32)
        if channels:
            grey = np.rint(grey.reshape(-1, 3) @ (_LUMA / 256))
        narrow = (grey.reshape(-1, width) @ across).reshape(-1, height, SIDE)
        screens[start : start + block] = np.rint(down @ narrow / area)
    return screens.reshape(count, PIXELS)


def visible(mask: tuple[Box, ...]) -> np.ndarray:
    """Which pixels of a row no box hides."""
    shown = np.ones((SIDE, SIDE), bool)
    for top, bottom, left, right in mask:
        shown[top:bottom, left:right] = False
    return shown.ravel()


def thumbnails(rows: np.ndarray, mask: tuple[Box, ...]) -> np.ndarray:
    """The mean grey of each 7×7 square of each screen, with the hidden pixels black."""
    size = SIDE // THUMBNAIL_SIDE
    means = np.eye(THUMBNAIL_SIDE, dtype=np.float32).repeat(size, axis=1) / size
    screens = (rows[:, :PIXELS] * visible(mask)).reshape(-1, SIDE, SIDE)
    return np.asarray(means @ screens @ means.T, np.float32).reshape(len(rows), THUMBNAIL_SIDE**2)
