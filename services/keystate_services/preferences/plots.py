"""Animated plots of a dataset's features, for states that cannot be drawn."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keystate.storage.datasets import Dataset

SIDE, MOST_PANELS, LABEL, FOOTER = 640, 48, 17, 20
SAMPLED_VALUES, SAMPLED_ROWS = 2**22, 20_000
# A longer stretch is plotted so many steps at a time.
PAGE_STEPS = 250
PAPER, PANEL, INK, PAST, FUTURE, NOW = "#ffffff", "#f4f6f8", "#333333", "#0072b2", "#b9c3cb", "#d55e00"


class Plots:
    """A panel for each feature that varies. Its scale is the dataset's, so any two clips can be compared."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, width = dataset, math.prod(dataset.info.state_shape)
        count = max(2, min(SAMPLED_ROWS, SAMPLED_VALUES // width))
        sample = self._read(np.random.default_rng(0).integers(dataset.info.steps, size=count))
        varying = np.flatnonzero(np.ptp(sample, axis=0))
        # Evenly spaced, so that no part of a wide state is left out altogether.
        offered = varying if len(varying) else np.arange(width)
        self._columns = offered[np.linspace(0, len(offered) - 1, min(len(offered), MOST_PANELS)).astype(int)]
        low, high = (end(sample[:, self._columns], axis=0) for end in (np.min, np.max))
        self._middle, self._range = (low + high) / 2, np.where(high > low, high - low, 2)
        across = math.ceil(math.sqrt(len(self._columns) / 3))
        self._size = np.array([SIDE / across, (SIDE - FOOTER) / math.ceil(len(self._columns) / across)])
        self._corners = np.column_stack(np.divmod(np.arange(len(self._columns)), across)[::-1]) * self._size
        self._blank = Image.new("RGB", (SIDE, SIDE), PAPER)
        pen, font = ImageDraw.Draw(self._blank), ImageFont.load_default(14)
        names, letters = dataset.info.features, int(self._size[0] / 8)
        for corner, column in zip(self._corners, self._columns, strict=True):
            name = " ".join(names[column].split()) if column < len(names) else f"state[{column}]"
            pen.rectangle([*(corner + 2), *(corner + self._size - 2)], PANEL)
            # The end of a nested name is what tells it from its neighbours.
            pen.text(
                (corner[0] + 6, corner[1] + 2),
                name if len(name) <= letters else f"...{name[3 - letters :]}",
                INK,
                font,
            )
        if len(self._columns) < width:
            pen.text((6, SIDE - FOOTER + 2), f"{len(self._columns)} of {width:,} features", INK, font)

    def _read(self, rows: np.ndarray) -> np.ndarray:
        return self._dataset.read("states", rows, np.float64).reshape(len(rows), -1)

    def _lines(self, rows: np.ndarray) -> np.ndarray:
        """For each panel and step, a place in the picture."""
        shares = np.clip((self._read(rows)[:, self._columns] - self._middle) / self._range, -0.5, 0.5).T
        across = np.broadcast_to(np.linspace(7, self._size[0] - 7, len(rows)), shares.shape)
        down = LABEL + (0.5 - shares) * (self._size[1] - LABEL - 5)
        return np.asarray(self._corners[:, None] + np.stack([across, down], axis=-1))

    def frames(self, rows: np.ndarray) -> Iterator[Image.Image]:
        for page in np.array_split(rows, math.ceil(len(rows) / PAGE_STEPS)):
            lines, trail = self._lines(page), self._blank.copy()
            trail_pen = ImageDraw.Draw(trail)
            for line in lines:
                trail_pen.line(line.ravel().tolist(), FUTURE)
            for step in range(len(page)):
                pieces = lines[:, [max(0, step - 1), step]].reshape(-1, 4).tolist()
                for piece in pieces:
                    trail_pen.line(piece, PAST, 2)
                pen = ImageDraw.Draw(frame := trail.copy())
                for piece in pieces:
                    pen.circle(piece[2:], 3, NOW)
                yield frame
