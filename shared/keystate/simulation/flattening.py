"""Nested and discrete observations as vectors, in the order of `gymnasium.spaces.flatten`."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces

from keystate import limits
from keystate.errors import InvalidInput, TooLarge

_Path = tuple[str | int, ...]
Leaf = tuple[_Path, spaces.Space[Any]]
NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def leaves_of(space: spaces.Space[Any], path: _Path = ()) -> Iterator[Leaf]:
    if len(path) > limits.SPACE_DEPTH:
        raise TooLarge(f"Observations can nest {limits.SPACE_DEPTH} deep at most. Flatten them.")
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, child in children:
            yield from leaves_of(child, (*path, key))
    else:
        yield path, space


def label_of(path: _Path) -> str:
    return ".".join(map(str, path)) or "state"


def _width(path: _Path, space: spaces.Space[Any]) -> int:
    if not isinstance(space, NUMERIC):
        raise InvalidInput(
            f"{label_of(path)} is a {type(space).__name__} space. Keep only numbers in the dataset."
        )
    if (width := spaces.flatdim(space)) > limits.FEATURES:
        raise TooLarge(f"{label_of(path)} makes more than {limits.FEATURES:,} features. Leave it out.")
    return width


def _choices(space: spaces.Discrete | spaces.MultiDiscrete) -> Iterator[tuple[int, int]]:
    """The first value of each discrete variable, and how many it has."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True)


def _one_hot(values: np.ndarray, start: int, count: int, path: _Path) -> np.ndarray:
    encoded: np.ndarray = values[:, None] == np.arange(start, start + count)
    for step in np.flatnonzero(~encoded.any(axis=1))[:1]:
        raise InvalidInput(f"{label_of(path)} is {values[step]} at step {step}, which is outside its space.")
    return encoded


def flatten_leaves(leaves: Sequence[Leaf], values: Sequence[Any]) -> np.ndarray:
    """One vector for each step, from an array of all steps for each leaf."""
    if len(set(map(len, values))) > 1:
        counts = (f"{len(rows)} of {label_of(path)}" for (path, _), rows in zip(leaves, values, strict=True))
        raise InvalidInput(f"The parts of an episode's observations differ in length: {', '.join(counts)}.")
    limits.check_episode("An episode, as vectors,", len(values[0]) * sum(_width(*leaf) for leaf in leaves))
    parts = []
    for (path, leaf), given in zip(leaves, values, strict=True):
        rows = np.asarray(given).reshape(len(given), math.prod(leaf.shape or ()))
        if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
            variables = zip(rows.T, _choices(leaf), strict=True)
            rows = np.hstack([_one_hot(column, *choices, path) for column, choices in variables])
        parts.append(rows)
    return np.hstack(parts)


def flatten_rows(space: spaces.Space[Any], values: Any) -> np.ndarray:
    """From values that are nested as the space is, and batched at the leaves. A lone Box keeps its shape."""
    if isinstance(space, spaces.Box):
        return np.asarray(values)
    leaves = list(leaves_of(space))
    return flatten_leaves(leaves, [reduce(getitem, path, values) for path, _ in leaves])


def unflatten_rows(space: spaces.Space[Any], rows: np.ndarray) -> Any:
    """The inverse of `flatten_rows`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = list(space.values() if isinstance(space, spaces.Dict) else space)
        blocks = np.split(rows, np.cumsum([spaces.flatdim(child) for child in children])[:-1], axis=1)
        parts = tuple(map(unflatten_rows, children, blocks))
        return dict(zip(space.keys(), parts, strict=True)) if isinstance(space, spaces.Dict) else parts
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        starts, counts = zip(*_choices(space), strict=True)
        blocks = np.split(rows, np.cumsum(counts)[:-1], axis=1)
        rows = np.column_stack([block.argmax(axis=1) for block in blocks]) + starts
    rows = rows.reshape(len(rows), *space.shape or ())
    # Datasets often hold values of a wider type than their space states.
    return narrowed if ((narrowed := rows.astype(space.dtype)) == rows).all() else rows


def flatten_actions(space: spaces.Space[Any], values: Any) -> np.ndarray:
    """As `flatten_rows`, but a lone discrete action stays a number."""
    return np.asarray(values) if isinstance(space, spaces.Discrete) else flatten_rows(space, values)


def feature_names(space: spaces.Space[Any]) -> tuple[str, ...]:
    """A name for each column of `flatten_rows`. A lone Box has none, nor has a very wide space."""
    if isinstance(space, spaces.Box):
        return ()
    widths = [(label_of(path), _width(path, leaf)) for path, leaf in leaves_of(space)]
    if sum(width for _, width in widths) > limits.NAMED_FEATURES:
        return ()
    return tuple(f"{label}[{index}]" for label, width in widths for index in range(width))
