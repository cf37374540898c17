"""Deterministic policies, several at a time."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from keystate.core.architecture import Convolution
from keystate.core.convolutions import Convolutions
from keystate.core.networks import Standardiser, generators, stacked_mlp
from keystate.core.screens import PIXELS

# The layers of Mnih et al., 2013 and 2015.
SMALL_DQN = (Convolution(16, 8, 4), Convolution(32, 4, 2))
NATURE_DQN = (Convolution(32, 8, 4), Convolution(64, 4, 2), Convolution(64, 3, 1))
# The screens in a state: one alone does not show which way things move.
HISTORY = 4


class Policies(nn.Module):
    """A ReLU network for each seed, from a state to an action or to a value for each discrete action.

    With `bounds`, which hold the lowest and the highest action, a tanh squashes its outputs between them.
    With `first_action`, that is the number of the discrete action that its first output is for.
    """

    bounds: Tensor | None
    first_action: Tensor | None

    def __init__(
        self, seeds: Sequence[int], widths: Sequence[int], convolutions: Sequence[Convolution] = ()
    ) -> None:
        super().__init__()
        self.count, self.history = len(seeds), widths[0] // PIXELS if convolutions else 0
        members = generators(seeds)
        self.standardiser = Standardiser(widths[0])
        self.vision: nn.Module = nn.Identity()
        if convolutions:
            self.vision = Convolutions(members, convolutions, "relu", history=self.history)
            widths = (self.vision.width, *widths[1:])
        self.network = stacked_mlp(members, widths, "relu")
        self.outputs = widths[-1]
        self.register_buffer("bounds", None)
        self.register_buffer("first_action", None)

    def forward(self, states: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
        outputs: Tensor = self.network(self.vision(self.standardiser(states, precision))).float()
        if self.bounds is None:
            return outputs
        low, high = self.bounds
        return torch.lerp(low, high, (outputs.tanh() + 1) / 2)

    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}

    @classmethod
    def of(cls, tensors: dict[str, Tensor]) -> Self:
        """The shapes say what the networks are."""
        weights = [name for name in sorted(tensors) if name.endswith(".weight")]
        matrices = [tensors[name] for name in weights if name.startswith("network.")]
        layers = {len(each): each for each in ((), SMALL_DQN, NATURE_DQN)}[len(weights) - len(matrices)]
        widths = (len(tensors["standardiser.mean"]), *(matrix.shape[2] for matrix in matrices))
        policies = cls([0] * len(matrices[0]), widths, layers)
        if "bounds" in tensors:
            policies.bounds = torch.empty(2, widths[-1])
        if "first_action" in tensors:
            policies.first_action = torch.tensor(0)
        policies.load_state_dict(tensors)
        return policies

    def with_outputs(self, chosen: Callable[[Tensor], Tensor]) -> Self:
        """A copy whose outputs are a linear function of these ones' along the last axis."""
        tensors, last = self.tensors(), f"network.{len(self.network) - 1}"
        return self.of(tensors | {name: chosen(tensors[name]) for name in (f"{last}.weight", f"{last}.bias")})

    def dump(self) -> bytes:
        return safetensors.torch.save(self.tensors())

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls.of(safetensors.torch.load(data))

    @torch.inference_mode()
    def act(self, states: np.ndarray) -> np.ndarray:
        """The outputs for states of shape (policies, rows, features)."""
        inputs = torch.as_tensor(states, dtype=torch.float32, device=self.standardiser.mean.device)
        return self.forward(inputs).cpu().numpy()
