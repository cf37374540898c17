"""The one form in which every reader and recorder delivers data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from keystate.errors import InvalidInput
from keystate.specs.results import Environment
from keystate.values import check_numbers


@dataclass(frozen=True)
class Episode:
    """`rewards[t]` follows `actions[t]`, taken in `states[t]`. `final_state` follows the last action.

    An episode that is not `terminated` was cut short. `timed_out` is its file's own flag, which may be set
    with the other or with neither. `infos` are other values, one for each step and perhaps the final state.
    """

    number: int
    states: np.ndarray
    actions: np.ndarray | None
    rewards: np.ndarray | None
    terminated: bool
    final_state: np.ndarray | None
    timed_out: bool = False
    infos: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def with_final_state(
        cls, number: int, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray | None, **rest: Any
    ) -> Self:
        if len(states) != len(actions) + 1:
            raise InvalidInput(
                f"Episode {number} has {len(states)} observations and {len(actions)} actions. This format "
                "needs one observation more than actions: add the first or last one, whichever is missing."
            )
        return cls(number, states[:-1], actions, rewards, final_state=states[-1], **rest)

    def __post_init__(self) -> None:
        steps = len(self.states)
        if not self.states.size:
            raise InvalidInput(f"Episode {self.number} has no states. Remove it from the dataset.")
        for name, column in (("states", self.states), ("actions", self.actions), ("rewards", self.rewards)):
            if column is not None:
                if len(column) != steps:
                    raise InvalidInput(
                        f"Episode {self.number} has {steps} states and {len(column)} {name}. "
                        "Each step needs one of each."
                    )
                check_numbers(column, f"The {name} of episode {self.number}", row="step")
        if self.rewards is not None and self.rewards.ndim != 1:
            raise InvalidInput(
                f"The rewards of episode {self.number} have the shape {self.rewards.shape}. "
                "Each step needs a single number."
            )
        if self.final_state is not None:
            if self.final_state.shape != self.states.shape[1:]:
                raise InvalidInput(
                    f"The last state of episode {self.number} has the shape {self.final_state.shape}, "
                    f"and the others {self.states.shape[1:]}."
                )
            what = f"The states of episode {self.number}"
            check_numbers(self.final_state[None], what, row="step", first_row=steps)


@dataclass(frozen=True)
class Source:
    """`notes` tell the user of each choice that the reader made. `metadata` is Minari's, for an export."""

    episodes: Iterable[Episode]
    environment: Environment | None
    features: tuple[str, ...] = ()
    format: str | None = None
    notes: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)


def as_states(observations: np.ndarray) -> np.ndarray:
    """Images stay exactly as they are. Anything else becomes one vector for each step."""
    if observations.dtype == np.uint8 and observations.ndim > 2:
        return observations
    return observations.reshape(len(observations), int(np.prod(observations.shape[1:])))


def as_scalars(column: np.ndarray) -> np.ndarray:
    """Some files keep one number a step as a column of shape (steps, 1)."""
    return column[:, 0] if column.shape[1:] == (1,) else column
