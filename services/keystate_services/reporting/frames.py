"""A dataset's own frames, as reports show them."""

import numpy as np
from PIL import Image

from keystate.core.screens import SIDE, Box, as_pictures, visible
from keystate.storage.datasets import Dataset

# A report has up to 350 frames, and must fit in one message.
LONGEST_SIDE = 210
COLOURS = 64


def stored_frame(dataset: Dataset, row: int, mask: tuple[Box, ...]) -> Image.Image:
    """What the model cannot see is dimmed."""
    picture = Image.fromarray(as_pictures(dataset.read("states", np.array([row]), np.uint8))[0])
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    shown = Image.fromarray(visible(mask).reshape(SIDE, SIDE)).resize(picture.size)
    dimmed = Image.composite(picture, picture.point(lambda value: value // 2), shown)
    return dimmed.quantize(COLOURS, Image.Quantize.FASTOCTREE)
