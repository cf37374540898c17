"""Files with arrays of their own for each episode: robomimic's, d3rlpy 2's, and episodes from Python."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from keystate.core.progress import Progress
from keystate.episodes import Episode, Source, as_scalars
from keystate.errors import InvalidInput
from keystate.formats.arrays import Column, Tree, column_in, columns_of
from keystate.formats.datasets import steps
from keystate.formats.datasets.observations import Observer
from keystate.specs.options import ImportOptions

_D3RLPY_KEY = re.compile(r"([a-z]+)_(\d{1,9})(?:_(\d{1,9}))?", re.ASCII)
_PER_STEP = ("actions", "rewards", "next_observations")


def numbered_groups(tree: Column | Tree | None, prefix: str) -> dict[str, Tree]:
    """In the order of their numbers, where a file's own order would put 10 before 2."""
    pattern, nodes = re.compile(rf"{prefix}_\d{{1,9}}", re.ASCII), tree if isinstance(tree, dict) else {}
    groups = {key: node for key, node in nodes.items() if pattern.fullmatch(key) and isinstance(node, dict)}
    return dict(sorted(groups.items(), key=lambda item: int(item[0].rpartition("_")[2])))


def _last_flag(found: Mapping[str, Any], role: str) -> bool:
    return role in found and bool(steps.flags(found[role])[-1:].any())


def _episode(number: int, found: Mapping[str, Any], observer: Observer, place: str) -> Episode:
    states = observer.read(found["observations"])
    count = next((len(found[role]) for role in ("actions", "rewards") if role in found), len(states))
    # With one observation more than actions, the last one follows the last step.
    count = count if count == len(states) - 1 else len(states)
    steps.check_rows({role: found[role] for role in _PER_STEP if role in found}, count, place)
    finals = states[count:]
    if "next_observations" in found and count:
        finals = observer.read(found["next_observations"])[-1:]
    timed_out = _last_flag(found, "timeouts")
    return Episode(
        number,
        states=states[:count],
        actions=found["actions"].read() if "actions" in found else None,
        rewards=as_scalars(found["rewards"].read()) if "rewards" in found else None,
        terminated=_last_flag(found, "terminals") or (_last_flag(found, "dones") and not timed_out),
        timed_out=timed_out,
        final_state=finals[0] if len(finals) else None,
        infos={name: column.read() for name, column in steps.info_columns(found).items()},
    )


def read_groups(groups: dict[str, Tree], kind: str, options: ImportOptions, progress: Progress) -> Source:
    """Each group is one episode, whatever flags are set before its last step."""
    name, group = next(iter(groups.items()))
    first, unused = steps.by_role(group, name)
    observer = Observer.of_columns(first["observations"], options.observations)

    def episodes() -> Iterator[Episode]:
        for number, (name, group) in enumerate(groups.items()):
            progress(number / len(groups))
            yield _episode(number, steps.by_role(group, name)[0], observer, name)

    notes = [*observer.notes, *steps.not_read(unused)]
    return Source(episodes(), None, observer.features, format=kind, notes=notes, metadata=observer.layout())


def d3rlpy_groups(tree: Tree, path: Path) -> dict[str, Tree]:
    """Its arrays are `actions_7` for episode 7, and `observations_7_1` for the second part of a tuple."""
    groups: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, column in columns_of(tree):
        if match := _D3RLPY_KEY.fullmatch(key):
            role, group = match[1], groups[int(match[2])]
            if not match[3]:
                group[role] = column if column.shape else column.as_one_row()
            elif isinstance(parts := group.setdefault(role, {}), dict):
                parts[match[3]] = column
    stated = steps.single_numbers(column_in(tree, "num_episodes", path.name)).tolist()
    if not groups or stated != [len(groups)]:
        raise InvalidInput(f"{path.name} has {len(groups)} episodes, but says {stated[:1]}. Save it again.")
    return {f"Episode {number}": groups[number] for number in sorted(groups)}
