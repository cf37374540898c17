"""Deterministic policies, several at a time."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from keystate.core.networks import Standardiser, generators, stacked_mlp


class Policies(nn.Module):
    """`count` ReLU networks from a state to an action, or to one logit for each discrete action."""

    def __init__(self, count: int, widths: Sequence[int], seed: int = 0) -> None:
        super().__init__()
        self.count = count
        self.standardiser = Standardiser(widths[0])
        # They start alike, so that they end up different only through what they are trained on.
        self.network = stacked_mlp(generators([seed] * count), widths, "relu")

    def forward(self, states: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
        outputs: Tensor = self.network(self.standardiser(states).to(precision))
        return outputs.float()

    def dump(self) -> bytes:
        return safetensors.torch.save({name: tensor.cpu() for name, tensor in self.state_dict().items()})

    @classmethod
    def load(cls, data: bytes) -> Self:
        tensors = safetensors.torch.load(data)
        weights = [tensors[name] for name in sorted(tensors) if name.endswith(".weight")]
        policies = cls(len(weights[0]), (weights[0].shape[1], *(weight.shape[2] for weight in weights)))
        policies.load_state_dict(tensors)
        return policies

    @torch.inference_mode()
    def act(self, states: np.ndarray) -> np.ndarray:
        """The outputs for states of shape (policies, rows, features)."""
        inputs = torch.as_tensor(states, dtype=torch.float32, device=self.standardiser.mean.device)
        return self.forward(inputs).cpu().numpy()
