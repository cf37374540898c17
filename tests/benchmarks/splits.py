"""A dataset in two parts: episodes to label, and the last sixth, which no fit ever sees."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support import stored_dataset, write_hdf5


@dataclass(frozen=True)
class Split:
    states: np.ndarray
    rewards: np.ndarray
    lengths: np.ndarray

    @classmethod
    def read(cls, client, home, path):
        dataset = stored_dataset(home, client.import_dataset(path, name="source").digest)
        return cls(dataset.read("states"), dataset.read("rewards"), dataset.episodes.lengths)

    @property
    def cut(self):
        """The first unseen row."""
        return self.lengths[: len(self.lengths) * 5 // 6].sum()

    def import_seen(self, client):
        columns = {
            "observations": self.states,
            "rewards": self.rewards,
            "timeouts": np.isin(np.arange(len(self.states)) + 1, np.cumsum(self.lengths)),
        }
        with tempfile.TemporaryDirectory() as folder:
            path = write_hdf5(Path(folder) / "seen.hdf5", **{k: v[: self.cut] for k, v in columns.items()})
            return client.import_dataset(path, name="seen").digest

    def score_unseen(self, client, model):
        return client.score(model.digest, self.states[self.cut :])
