"""The one form in which every reader and teacher delivers labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keystate.core.pairs import TIE
from keystate.errors import InvalidInput
from keystate.specs.results import Crossing


@dataclass(frozen=True)
class Labels:
    """One row for each label. `episodes`, `starts` and `lengths` have two columns, for segments a and b.

    `preference` is 1 where a wins, 0 where b does, and 0.5 for a tie. `annotators` index
    `annotator_names`. `places` are the rows of the user's file, for error messages. With `crossing`, a
    segment may run on into the next episodes. With `active`, a model may have chosen any but the test pairs.
    """

    episodes: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    preference: np.ndarray
    annotators: np.ndarray
    annotator_names: tuple[str, ...]
    places: np.ndarray
    crossing: Crossing | None = None
    notes: Sequence[str] = ()
    active: bool = False

    def check_inside(self, episode_lengths: np.ndarray) -> None:
        """Where segments may cross, only their first steps are checked."""
        count = len(episode_lengths)
        for label, side in np.argwhere(self.episodes >= count)[:1]:
            raise InvalidInput(
                f"Row {self.places[label]}: episode_{'ab'[side]} is {self.episodes[label, side]}, but the "
                f"dataset's episodes are 0 to {count - 1}. Count from zero, and check the dataset's name."
            )
        ends = self.starts + self.lengths
        outside = np.argwhere((self.starts + 1 if self.crossing else ends) > episode_lengths[self.episodes])
        for label, side in outside[:1]:
            episode = self.episodes[label, side]
            raise InvalidInput(
                f"Row {self.places[label]}: segment {'ab'[side]} (steps {self.starts[label, side]} to "
                f"{ends[label, side] - 1}) is outside episode {episode}, which has "
                f"{episode_lengths[episode]} steps; {len(outside):,} such in all. "
                "Count from zero, and check the dataset's name."
            )


def numbered_winners(first_wins: int) -> dict[float, float]:
    """The preference that each number stands for. Only tools where 0 is the first use −1 for a tie."""
    return {1: 1.0, 0: 0.0, 0.5: TIE} if first_wins else {0: 1.0, 1: 0.0, 0.5: TIE, -1: TIE}


def preferences_from(numbers: np.ndarray, what: str) -> np.ndarray:
    """For the published formats, in all of which 0 means that the first segment wins."""
    preference = np.full(len(numbers), np.nan)
    for number, meaning in numbered_winners(first_wins=0).items():
        preference[numbers == number] = meaning
    for place in np.flatnonzero(np.isnan(preference))[:1]:
        raise InvalidInput(
            f"{what} holds {numbers[place]} at place {place}. "
            "Use 0 where the first segment wins, 1 where the second does, and 0.5 or -1 for a tie."
        )
    return preference


def unsigned(
    episodes: np.ndarray, starts: np.ndarray, lengths: np.ndarray, preference: np.ndarray, name: str = ""
) -> Labels:
    """Labels that all come from one source."""
    count = len(preference)
    return Labels(episodes, starts, lengths, preference, np.zeros(count, np.int64), (name,), np.arange(count))
