"""The policies of BRAC-v and IQL while they learn: a Gaussian about an action between −1 and 1."""

from typing import NamedTuple

import torch
from torch import Tensor

LOWEST_LOG_STD, HIGHEST_LOG_STD = -4.0, 1.0


class Gaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    def action(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise).clamp(-1, 1)


def gaussian(means: Tensor, spreads: Tensor) -> Gaussian:
    """From a network's outputs, which can be any numbers."""
    log_std = LOWEST_LOG_STD + (HIGHEST_LOG_STD - LOWEST_LOG_STD) * spreads.float().sigmoid()
    return Gaussian(means.float().tanh(), log_std)


def divergence(policy: Gaussian, other: Gaussian) -> Tensor:
    """KL(policy ‖ other) for each state."""
    log_ratio = policy.log_std - other.log_std
    distance = (policy.mean - other.mean) * (-other.log_std).exp()
    return (0.5 * ((2 * log_ratio).exp() + distance.square() - 1) - log_ratio).sum(-1)


def surprise(policy: Gaussian, actions: Tensor) -> Tensor:
    """The negative log-likelihood of each action, less its constant."""
    distance = (actions - policy.mean) * (-policy.log_std).exp()
    return (0.5 * distance.square() + policy.log_std).sum(-1)
