"""The arrays that steps are made of, under the names that people give them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from keystate.errors import InvalidInput
from keystate.formats.arrays import Column, Tree, columns_of
from keystate.values import check_numbers

# D4RL's name comes first. `dones` end an episode in either way.
NAMES = {
    "observations": ("observation", "obs", "states", "state"),
    "next_observations": ("next_observation", "next_obs", "next_states", "next_state"),
    "actions": ("action", "acts"),
    "rewards": ("reward", "rews"),
    "terminals": ("terminal", "terminations", "terminated"),
    "timeouts": ("timeout", "truncations", "truncated"),
    "dones": ("done", "episode_terminals"),
    "episode_starts": ("is_first",),
    "episode_ids": ("episode_id", "episode_index", "episode"),
    "infos": (),
}
_GROUPS = ("observations", "next_observations", "infos")


def by_role(tree: Tree, place: str) -> tuple[dict[str, Any], list[str]]:
    """The nodes under D4RL's names, and the keys of the others."""
    keys, found, unused = {key.strip().lower(): key for key in tree}, {}, dict(tree)
    for role, others in NAMES.items():
        if key := next((keys[name] for name in (role, *others) if name in keys), None):
            found[role] = node = unused.pop(key)
            if role not in _GROUPS if isinstance(node, Mapping) else not node.shape:
                raise InvalidInput(f"`{key}` in {place} must be one array, with a row for each step.")
    if "observations" not in found:
        raise InvalidInput(
            f"{place} has no `observations`; it holds {', '.join(list(tree)[:8]) or 'no arrays'}. "
            "Save the states under that name. For a Minari dataset, give its folder."
        )
    return found, [key for key in unused if key != "metadata"]


def check_rows(found: Mapping[str, Any], steps: int, place: str) -> None:
    for role, column in columns_of({role: node for role, node in found.items() if role != "infos"}):
        if len(column) != steps:
            raise InvalidInput(
                f"{place} has {steps} observations and {len(column)} {role}. Each step needs one of each."
            )


def single_numbers(column: Column) -> np.ndarray:
    if column.row_bytes != column.dtype.itemsize:
        raise InvalidInput(
            f"`{column.name}` has the shape {column.shape}. Each step needs a single flag or number: "
            "put the episodes, or the environments, one after another."
        )
    values = column.read().ravel()
    check_numbers(values, f"The {column.name}")
    return values


def flags(column: Column) -> np.ndarray:
    values = single_numbers(column)
    for row in np.flatnonzero((values != 0) & (values != 1))[:1]:
        raise InvalidInput(f"`{column.name}` holds {values[row]} at row {row}. A flag must be 0 or 1.")
    return np.asarray(values, bool)


def info_columns(found: Mapping[str, Any]) -> dict[str, Column]:
    infos = found.get("infos")
    columns = columns_of(infos if isinstance(infos, Mapping) else {})
    return {name: column for name, column in columns if column.is_numeric and column.shape}


def not_read(keys: Iterable[str]) -> tuple[str, ...]:
    listed = ", ".join(keys)
    return (f"Not read: {listed:.300}.",) * bool(listed)
