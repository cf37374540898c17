"""IPL's and WiseRL's npz files, which hold the states of each labelled segment."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source, as_scalars, as_states
from keystate.errors import InvalidInput
from keystate.formats.arrays import Tree, column_in


class OwnSegments:
    """Each distinct segment is an episode. `episodes` says which each pair has, once `source` is read."""

    def __init__(self, path: Path, tree: Tree) -> None:
        kinds = [kind for kind in ("obs", "action", "reward") if f"{kind}_1" in tree]
        self._sides = [
            {kind: column_in(tree, f"{kind}_{side}", path.name) for kind in kinds} for side in "12"
        ]
        self.pairs = len(self._sides[0]["obs"])
        limits.check_labels(self.pairs)
        for column in (column for side in self._sides for column in side.values()):
            if len(column.shape) < 2 + column.name.startswith("obs") or len(column) != self.pairs:
                raise InvalidInput(
                    f"`{column.name}` in {path.name} has the shape {column.shape}. "
                    f"Give {self.pairs} pairs × steps × features."
                )
        self.episodes = np.zeros((self.pairs, 2), np.int64)

    def source(self, progress: Progress) -> Source:
        notes = ["Each labelled segment is an episode of its own."]
        return Source(self._read(progress), None, format="IPL", notes=notes)

    def _read(self, progress: Progress) -> Iterator[Episode]:
        known: dict[bytes, int] = {}
        for pair, side in np.ndindex(self.episodes.shape):
            progress(pair / self.pairs)
            rows = {kind: column.read(pair, pair + 1)[0] for kind, column in self._sides[side].items()}
            key = hashlib.sha256(b"".join(values.tobytes() for values in rows.values())).digest()
            if key not in known:
                rewards = as_scalars(rows["reward"]) if "reward" in rows else None
                yield Episode(len(known), as_states(rows["obs"]), rows.get("action"), rewards, False, None)
            self.episodes[pair, side] = known.setdefault(key, len(known))
