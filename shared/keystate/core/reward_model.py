"""The reward model: a stack of members, each an encoder and one of three ways to a reward and a weight."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from keystate.core.architecture import GATE_SHIFT, GATE_SIGNS, Architecture
from keystate.core.convolutions import Convolutions
from keystate.core.inference import Ensemble
from keystate.core.networks import StackedLinear, Standardiser, activation_layer, generators, stacked_mlp
from keystate.core.screens import PIXELS

MOST_SLIP = 0.25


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
        self.vision: Convolutions | None = None
        if architecture.convolutions:
            self.vision = Convolutions(
                members, architecture.convolutions, activation, pooled=architecture.pooled
            )
            width += self.vision.width - PIXELS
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

    def encoded(self, inputs: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
        """Rows of inputs as the first layer takes them."""
        standardised: Tensor = self.standardiser(inputs, precision)
        if not len(self.choices):
            return standardised
        return torch.cat([standardised, inputs[:, -1:] == self.choices], dim=1)

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor | None]:
        """Each member's reward for each of its rows, and the weight if this form has one."""
        if self.vision:
            encoded = torch.cat([self.vision(encoded[..., :PIXELS]), encoded[..., PIXELS:]], dim=-1)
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
                gates = (outputs + GATE_SHIFT).sigmoid()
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

    def frozen(self) -> Ensemble:
        numbers = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return Ensemble(self.architecture, numbers)


def untrained(ensemble: Ensemble, rng: np.random.Generator) -> Ensemble:
    """The same networks with the same preprocessing, freshly initialised."""
    fresh = RewardModel(ensemble.architecture, rng.integers(2**32, size=ensemble.members).tolist()).frozen()
    kept = {name: values for name, values in ensemble.numbers.items() if name.startswith("standardiser.")}
    return Ensemble(ensemble.architecture, fresh.numbers | kept)
