"""The one form in which every reader and teacher delivers labels."""

from dataclasses import dataclass

import numpy as np

from keystate.errors import InvalidInput


@dataclass(frozen=True)
class Labels:
    """One row for each label. `episodes` and `starts` have two columns, for segments a and b.

    `preference` is 1 where a wins, 0 where b does, and 0.5 for a tie. `annotators` index
    `annotator_names`. `places` are the rows of the user's file, for error messages.
    """

    episodes: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    preference: np.ndarray
    annotators: np.ndarray
    annotator_names: tuple[str, ...]
    places: np.ndarray

    def check_inside(self, episode_lengths: np.ndarray) -> None:
        count = len(episode_lengths)
        for label, side in np.argwhere(self.episodes >= count)[:1]:
            raise InvalidInput(
                f"Row {self.places[label]}: episode_{'ab'[side]} is {self.episodes[label, side]}, but the "
                f"dataset's episodes are 0 to {count - 1}. Count from zero, and check the dataset's name."
            )
        ends = self.starts + self.lengths[:, None]
        outside = np.argwhere(ends > episode_lengths[self.episodes])
        for label, side in outside[:1]:
            episode = self.episodes[label, side]
            raise InvalidInput(
                f"Row {self.places[label]}: segment {'ab'[side]} (steps {self.starts[label, side]} to "
                f"{ends[label, side] - 1}) is outside episode {episode}, which has "
                f"{episode_lengths[episode]} steps; {len(outside):,} such in all. "
                "Count from zero, and check the dataset's name."
            )
