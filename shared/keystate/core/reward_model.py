"""The reward model: a stack of members, each an encoder and one of three ways to a reward and a weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from keystate.core.networks import StackedLinear, Standardiser, activation_layer, generators, stacked_mlp

Form = Literal["plain", "product", "gated"]

# Two of each sign, so that one can take over if the other shuts for good.
GATE_SIGNS = (1.0, 1.0, -1.0, -1.0)
MOST_SLIP = 0.25


@dataclass(frozen=True)
class Architecture:
    """With z the encoder's output, the reward of each `form` is:

    - `plain`: a linear function of z. It has no weight (BT and T-REX).
    - `product`: w·θᵀz, with w from a weighting network, as published (equations 1 and 2).
    - `gated`: Σₖ gₖ·aₖ, with gates 0 < gₖ < 1 that depend on z and amounts aₖ that do not. That is w·v,
      for the weight w = Σₖ gₖ·|aₖ| and a value v between −1 and 1.

    An input is a state, then any action. Given `choices`, its last column is one of those discrete actions.
    """

    form: Form
    input_width: int
    encoder: tuple[int, ...]
    weighting: tuple[int, ...]
    activation: str
    choices: tuple[float, ...] = ()


class RewardModel(nn.Module):
    """One member for each seed."""

    choices: Tensor
    signs: Tensor

    def __init__(self, architecture: Architecture, seeds: Sequence[int]) -> None:
        super().__init__()
        self.architecture, self.members = architecture, len(seeds)
        form, activation, code_width = architecture.form, architecture.activation, architecture.encoder[-1]
        members, width = generators(seeds), architecture.input_width + len(architecture.choices)
        self.standardiser = Standardiser(architecture.input_width)
        self.register_buffer("choices", torch.tensor(architecture.choices), persistent=False)
        self.encoder = stacked_mlp(members, (width, *architecture.encoder), activation)
        if form != "product":
            self.encoder.append(activation_layer(activation))
        outputs = len(GATE_SIGNS) if form == "gated" else 1
        self.head = StackedLinear(members, code_width, outputs, bias=form != "product")
        if form == "product":
            self.weighting = stacked_mlp(members, (code_width, *architecture.weighting, 1), activation)
        if form == "gated":
            self.register_buffer("signs", torch.tensor(GATE_SIGNS)[:, None], persistent=False)
            self.log_amounts = nn.Parameter(torch.full((self.members, outputs, 1), float(np.log(0.5))))
            self.slip_logit = nn.Parameter(torch.zeros(self.members, 1))

    def encoded(self, inputs: Tensor) -> Tensor:
        """Rows of inputs as the first layer takes them."""
        standardised: Tensor = self.standardiser(inputs)
        if not len(self.choices):
            return standardised
        return torch.cat([standardised, inputs[:, -1:] == self.choices], dim=1)

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor | None]:
        """Each member's reward for each of its rows, and the weight if this form has one."""
        code = self.encoder(encoded)
        outputs = self.head(code).float()
        match self.architecture.form:
            case "plain":
                return outputs.squeeze(-1), None
            case "product":
                weights = self.weighting(code).float().squeeze(-1)
                return weights * outputs.squeeze(-1), weights
            case "gated":
                amounts = self.log_amounts.exp()
                # Shifted, so that training starts from states that hardly matter.
                gates = (outputs - 2).sigmoid()
                rewards, weights = (torch.cat([amounts * self.signs, amounts], dim=-1).mT @ gates.mT).unbind(
                    1
                )
                return rewards, weights

    def slip(self) -> Tensor | None:
        """The share of labels that each member puts down to mistakes."""
        if self.architecture.form != "gated":
            return None
        # Tripled, so that it can cross its range within a short fit.
        return MOST_SLIP * (3 * self.slip_logit).sigmoid() + 1e-6

    def matrices(self) -> list[Tensor]:
        return [layer.weight for layer in self.modules() if isinstance(layer, StackedLinear)]
