"""Nested and discrete observations as vectors, in the order of `gymnasium.spaces.flatten`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from keystate import limits
from keystate.errors import InvalidInput, TooLarge

_Path = tuple[str | int, ...]


def _leaves(space: spaces.Space[Any], path: _Path = ()) -> Iterator[tuple[_Path, spaces.Space[Any]]]:
    if len(path) > limits.SPACE_DEPTH:
        raise TooLarge(f"Observations can nest {limits.SPACE_DEPTH} deep at most. Flatten them.")
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, child in children:
            yield from _leaves(child, (*path, key))
    elif not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        raise InvalidInput(
            f"{_label(path)} is a {type(space).__name__} space. Keep only numbers in the dataset."
        )
    elif spaces.flatdim(space) > limits.FEATURES:
        raise TooLarge(f"{_label(path)} makes more than {limits.FEATURES:,} features. Leave it out.")
    else:
        yield path, space


def _label(path: _Path) -> str:
    return ".".join(map(str, path)) or "state"


def _one_hot(values: np.ndarray, start: int, count: int, path: _Path) -> np.ndarray:
    encoded: np.ndarray = values[:, None] == np.arange(start, start + count)
    for step in np.flatnonzero(~encoded.any(axis=1))[:1]:
        raise InvalidInput(f"{_label(path)} is {values[step]} at step {step}, which is outside its space.")
    return encoded


def flatten_rows(space: spaces.Space[Any], values: Any) -> np.ndarray:
    """One vector for each step, from values that are batched at the leaves. A lone Box keeps its shape."""
    if isinstance(space, spaces.Box):
        return np.asarray(values)
    parts = {}
    for path, leaf in _leaves(space):
        rows = values
        for key in path:
            rows = rows[key]
        rows = np.asarray(rows).reshape(len(rows), -1)
        if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
            counts = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
            choices = zip(rows.T, np.ravel(leaf.start), np.ravel(counts), strict=True)
            rows = np.hstack([_one_hot(column, start, count, path) for column, start, count in choices])
        parts[_label(path)] = rows
    if len(set(map(len, parts.values()))) > 1:
        counts_by_part = ", ".join(f"{len(rows)} of {label}" for label, rows in parts.items())
        raise InvalidInput(f"The parts of an episode's observations differ in length: {counts_by_part}.")
    return np.hstack(list(parts.values()))


def flatten_actions(space: spaces.Space[Any], values: Any) -> np.ndarray:
    """As `flatten_rows`, but a lone discrete action stays a number."""
    return np.asarray(values) if isinstance(space, spaces.Discrete) else flatten_rows(space, values)


def feature_names(space: spaces.Space[Any]) -> tuple[str, ...]:
    """A name for each column of `flatten_rows`. A lone Box has none, nor has a very wide space."""
    if isinstance(space, spaces.Box):
        return ()
    widths = [(_label(path), spaces.flatdim(leaf)) for path, leaf in _leaves(space)]
    if sum(width for _, width in widths) > limits.NAMED_FEATURES:
        return ()
    return tuple(f"{label}[{index}]" for label, width in widths for index in range(width))
