"""A policy that `keystate evaluate` exported, in the caller's own process. It needs torch."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError

from keystate.core.player import Player
from keystate.core.policy import Policies
from keystate.core.screens import is_image
from keystate.errors import InvalidInput
from keystate.values import as_array, check_numbers, check_pixels


def read_policy(path: Path) -> Policies:
    try:
        policies = Policies.of(safetensors.torch.load_file(path))
        if policies.count == 1 and all(each.isfinite().all() for each in policies.tensors().values()):
            return policies
    except (SafetensorError, ArithmeticError, LookupError, RuntimeError, TypeError):
        pass
    raise InvalidInput(
        "The file is cut off, or is no policy. Give one that `keystate evaluate --policies` wrote."
    )


class Policy:
    """Call `reset` before each episode: a policy of images remembers the last few frames."""

    def __init__(self, path: str | Path) -> None:
        self._policies = read_policy(Path(path).expanduser())
        self._player = Player(self._policies.act, self._policies.history)

    def reset(self) -> None:
        self._player.reset()

    def act(self, state: ArrayLike) -> Any:
        """The action for one state: an array, or an int if actions are discrete."""
        policies, given = self._policies, np.atleast_1d(as_array(state, "The state's rows"))
        check_numbers(given, "The state's values")
        width = len(policies.standardiser.mean)
        if not (is_image(given.shape) if policies.history else given.size == width):
            wanted = "one grey or RGB frame" if policies.history else f"a state of width {width}"
            raise InvalidInput(f"The policy takes {wanted}, and this has the shape {given.shape}.")
        if policies.history:
            check_pixels(given)
        outputs = self._player((given if policies.history else given.ravel())[None, None])[0, 0]
        return outputs if policies.first_action is None else int(outputs.argmax() + policies.first_action)
