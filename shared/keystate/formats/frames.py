"""Frames that are stored as image files."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from keystate import limits
from keystate.errors import InvalidInput


def decoded(images: Sequence[Any], kind: str) -> np.ndarray:
    """Only as `kind`, since Pillow would hand some other formats to outside programs."""
    from PIL import Image

    frames = np.empty(0, np.uint8)
    for step, data in enumerate(images):
        image = Image.open(io.BytesIO(data), formats=[kind])
        shape = (image.height, image.width, *{"L": (), "RGB": (3,)}[image.mode])
        if not step:
            limits.check_episode("An episode's frames", len(images) * image.height * image.width * 3)
            frames = np.empty((len(images), *shape), np.uint8)
        if shape != frames.shape[1:]:
            raise InvalidInput(
                f"The frame at step {step} of an episode has the shape {shape}, and the first "
                f"{frames.shape[1:]}. Give frames of one size."
            )
        frames[step] = np.frombuffer(image.tobytes(), np.uint8).reshape(shape)
    return frames
