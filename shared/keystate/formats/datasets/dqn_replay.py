"""DQN Replay: checkpoints of Dopamine's ring buffer, as gzipped npy files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from isal import igzip

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source, as_scalars, as_states
from keystate.errors import InvalidInput
from keystate.formats.arrays import Column, npy_column
from keystate.formats.datasets.steps import check_rows, flags, single_numbers
from keystate.formats.guards import check_room, check_unpacked
from keystate.formats.layouts import replay_checkpoints

STORES = ("observation", "action", "reward", "terminal")
# The all-zero rows before each episode.
PADDING = 3


def ring_episodes(order: np.ndarray, terminal: np.ndarray, blank: np.ndarray) -> list[np.ndarray]:
    """The rows of each episode. `order` has the rows that are data, the oldest first."""
    opens = np.ones(len(order), bool)
    opens[1:] = terminal[order[:-1]] | (order[1:] != (order[:-1] + 1) % len(terminal))
    blank = blank[order] & ~terminal[order]
    # A stretch of blank rows is padding where it opens an episode. Elsewhere, it is so only if it is just as
    # long as padding is: Dopamine sets no terminal where time ran out, and some games do show black screens.
    firsts = np.flatnonzero(blank & (opens | ~np.roll(blank, 1)))
    lasts = np.flatnonzero(blank & np.roll(opens | ~blank, -1))
    padding = np.zeros(len(order), bool)
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        padding[first : min(last + 1, first + PADDING)] = opens[first] or last + 1 - first == PADDING
    opens |= np.roll(padding, 1)
    return np.split(order[~padding], np.flatnonzero(opens[~padding]))[1:]


def _oldest_first(columns: dict[str, Column], capacity: int) -> np.ndarray:
    added = single_numbers(columns["add_count"]) if "add_count" in columns else np.array([capacity])
    if len(added) != 1 or added[0] < 0:
        raise InvalidInput(f"{columns['add_count'].file.name} must hold one count. Download it again.")
    count = int(added[0])
    order = np.arange(max(0, count - capacity), count) % max(1, capacity)
    invalid = single_numbers(columns["invalid_range"]) if "invalid_range" in columns else np.empty(0)
    return order[~np.isin(order, invalid)]


def _frames(column: Column, rows: np.ndarray) -> np.ndarray:
    """An episode may run off the ring's end and on from its start."""
    pieces = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    parts = [column.read(int(piece[0]), int(piece[-1]) + 1) for piece in pieces]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _checkpoint(
    columns: dict[str, Column], number: int, offset: int, progress: Progress
) -> Iterator[Episode]:
    frames, terminal = columns["observation"], flags(columns["terminal"])
    order, blank = _oldest_first(columns, len(frames)), []
    actions, rewards = columns["action"].read(), as_scalars(columns["reward"].read())
    # A pass of its own, so that no more than an episode is ever held, and damage shows before any is stored.
    for block in frames.blocks():
        blank.append(block.reshape(len(block), -1).max(axis=1) == 0)
        progress(sum(map(len, blank)) / len(frames) / 4)
    idle = ~actions.reshape(len(actions), -1).any(axis=1) & (single_numbers(columns["reward"]) == 0)
    episodes = ring_episodes(order, terminal, np.concatenate(blank) & idle)
    for place, rows in enumerate(episodes):
        progress(1 / 4 + 3 / 4 * place / len(episodes))
        yield Episode(
            number + place,
            states=as_states(_frames(frames, rows)),
            actions=actions[rows],
            rewards=rewards[rows],
            terminated=bool(terminal[rows[-1]]),
            final_state=None,
            infos={"source_row": offset + rows},
        )


def _columns(files: dict[str, Path], stack: ExitStack) -> dict[str, Column]:
    name = next(iter(files.values())).name
    if missing := [store for store in STORES if store not in files]:
        raise InvalidInput(f"The checkpoint of {name} has no {missing[0]} file. Put that in the same folder.")
    columns = {part: npy_column(part, file, partial(igzip.open, file), stack) for part, file in files.items()}
    for column in columns.values():
        if not column.is_numeric or not (column.nbytes or column.name == "invalid_range"):
            raise InvalidInput(f"{column.file.name} holds no numbers. Download it again.")
        check_unpacked(column.nbytes, column.file)
    check_rows({f"{store}s": columns[store] for store in STORES}, len(columns["observation"]), name)
    return columns


def read_dqn_replay(files: Sequence[Path], stack: ExitStack, progress: Progress) -> Source:
    checkpoints = [_columns(each, stack) for each in replay_checkpoints(files).values()]
    size = sum(each["observation"].nbytes for each in checkpoints)
    limits.check_dataset(sum(len(each["observation"]) for each in checkpoints), size)
    check_room(size, files[0].parent)

    def episodes() -> Iterator[Episode]:
        number = offset = 0
        for place, columns in enumerate(checkpoints):

            def within(done: float, place: int = place) -> None:
                progress((place + done) / len(checkpoints))

            for episode in _checkpoint(columns, number, offset, within):
                number += 1
                yield episode
            offset += len(columns["observation"])

    notes = ["Rewards are clipped to ±1, so returns are not game scores."]
    if any("add_count" not in each for each in checkpoints):
        notes.append("There is no add_count file, so the buffer is taken to begin at its first row.")
    return Source(episodes(), None, format="DQN Replay", notes=notes)
