"""The reward model: an encoder, and one of three ways to turn its output into a reward and a weight."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from keystate.core.networks import StackedLinear, Standardiser, activation_layer, stacked_mlp

Form = Literal["plain", "product", "bounded"]


@dataclass(frozen=True)
class Architecture:
    """With z the encoder's output and w the weighting network's, the reward of each `form` is:

    - `plain`: a linear function of z after one more activation. It has no w (BT and T-REX).
    - `product`: w·θᵀz, as published (equations 1 and 2).
    - `bounded`: w·tanh(θᵀz), so that the penalty on w cannot be dodged by growing θ.
    """

    form: Form
    state_width: int
    encoder: tuple[int, ...]
    weighting: tuple[int, ...]
    activation: str


class RewardModel(nn.Module):
    def __init__(self, architecture: Architecture, seed: int) -> None:
        super().__init__()
        self.architecture = architecture
        generator = torch.Generator().manual_seed(seed)
        activation, code_width = architecture.activation, architecture.encoder[-1]
        self.standardiser = Standardiser(architecture.state_width)
        self.encoder = stacked_mlp(
            1, (architecture.state_width, *architecture.encoder), activation, generator
        )
        plain = architecture.form == "plain"
        if plain:
            self.encoder.append(activation_layer(activation))
        self.value = StackedLinear(1, code_width, 1, generator, bias=plain)
        widths = (code_width, *architecture.weighting, 1)
        self.weighting = None if plain else stacked_mlp(1, widths, activation, generator)

    def forward(self, states: Tensor, precision: torch.dtype = torch.float32) -> tuple[Tensor, Tensor | None]:
        """The reward of each row of `states`, and its weight if this form has one."""
        code = self.encoder(self.standardiser(states).to(precision)[None])
        value = self.value(code).float().view(-1)
        if self.weighting is None:
            return value, None
        weight = self.weighting(code).float().view(-1)
        return weight * (value.tanh() if self.architecture.form == "bounded" else value), weight
