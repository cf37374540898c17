"""Which parts of an observation make a state."""

import math
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from keystate import limits
from keystate.episodes import as_states
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.arrays import Column, Tree
from keystate.simulation.flattening import NUMERIC, feature_names, flatten_leaves, label_of, leaves_of

# Anything smaller is a grid of symbols, such as MiniGrid's, and no picture.
CAMERA_SIDE = 32


def space_of(node: Column | Tree) -> spaces.Space[Any]:
    """For files that state none."""
    if isinstance(node, Mapping):
        return spaces.Dict(OrderedDict((key, space_of(node[key])) for key in sorted(node)))
    if not node.is_numeric:
        return spaces.Space()
    if math.prod(node.shape[1:]) > limits.STATE_VALUES:
        raise TooLarge(f"A state holds at most {limits.STATE_VALUES:,} values. Leave out `{node.name}`.")
    return any_values(node.shape[1:], node.dtype)


def any_values(shape: tuple[int, ...], dtype: np.dtype) -> spaces.Box:
    kind: Any = dtype.type
    if dtype.kind in "iu":
        return spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind)
    return spaces.Box(0, 1, shape, kind) if dtype.kind == "b" else spaces.Box(-np.inf, np.inf, shape, kind)


def _is_camera(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and sum(side >= CAMERA_SIDE for side in space.shape) > 1


def _is_within(label: str, part: str) -> bool:
    return label == part or label.startswith(f"{part}.")


class Observer:
    """Models take one camera's frames or a vector, never both. So without `wanted`, the parts of a nested
    observation that are text or pictures are left out, unless one picture is all that there is."""

    def __init__(self, space: spaces.Space[Any], wanted: Sequence[str]) -> None:
        every = list(leaves_of(space))
        labels = [label_of(path) for path, _ in every]
        listed = ", ".join(labels[:20])
        for part in wanted:
            if not any(_is_within(label, part) for label in labels):
                raise InvalidInput(f"The observations have no part {part!r:.80}. They have {listed}.")
        numeric = [leaf for leaf in every if isinstance(leaf[1], NUMERIC)]
        chosen = [leaf for leaf in numeric if any(_is_within(label_of(leaf[0]), part) for part in wanted)]
        self.leaves = chosen if wanted else [leaf for leaf in numeric if not _is_camera(leaf[1])] or numeric
        if not self.leaves:
            raise InvalidInput(f"The observations ({listed}) are not real numbers. Save them as such.")
        self._camera = any(_is_camera(leaf) for _, leaf in self.leaves)
        if self._camera and len(self.leaves) > 1:
            raise InvalidInput(
                f"A state is one camera's frame, or a vector. Choose with --observations from {listed}."
            )
        kept = OrderedDict((label_of(path), leaf) for path, leaf in self.leaves)
        left_out = ", ".join(label for label in labels if label not in kept)
        self.notes = (f"Left out of the states: {left_out:.300}. --observations chooses.",) * bool(left_out)
        self.space = self.leaves[0][1] if self._camera else spaces.Dict(kept) if left_out else space
        self.features = feature_names(self.space)

    @classmethod
    def of_columns(cls, node: Column | Tree, wanted: Sequence[str]) -> Self:
        return cls(space_of(node), wanted)

    def parts(self, values: Any) -> list[Any]:
        """The chosen leaves of something that is nested as the observations are."""
        return [reduce(getitem, path, values) for path, _ in self.leaves]

    def states(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        lone = isinstance(self.space, spaces.Box)
        return as_states(parts[0] if lone else flatten_leaves(self.leaves, parts))

    def read(self, node: Column | Tree, rows: Callable[[Column], np.ndarray] = Column.read) -> np.ndarray:
        """The states in columns that are laid out as the first ones were."""
        try:
            parts = self.parts(node)
        except (KeyError, TypeError):
            parts = [None]
        for part, (path, leaf) in zip(parts, self.leaves, strict=False):
            if not isinstance(part, Column) or part.shape[1:] != leaf.shape:
                raise InvalidInput(
                    f"Some observations lack {label_of(path)}, or have another shape than {leaf.shape}. "
                    "Give every step the same parts."
                )
        return self.states([rows(part) for part in parts])

    def layout(self) -> dict[str, str]:
        """What an export needs to put flattened states back as they were."""
        if isinstance(self.space, spaces.Box) and (len(self.space.shape) == 1 or self._camera):
            return {}
        from minari.serialization import serialize_space

        return {"observation_space": str(serialize_space(self.space))}
