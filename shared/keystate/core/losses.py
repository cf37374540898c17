"""The objective of Zhang and Kashima (2023), equations 2 to 7, and keystate's two changes to it.

Values per step have the shape (members, pairs, 2, steps), and are zero past a segment's end.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

# Keeps the slope of the square root finite at zero.
ROOT_OFFSET = 0.01


def preference_logits(rewards: Tensor) -> Tensor:
    """G(τ₁) − G(τ₂), the log-odds that the first segment is preferred (equations 2 and 3)."""
    first, second = rewards.sum(-1).unbind(-1)
    return first - second


def cross_entropy(logits: Tensor, preference: Tensor, slip: Tensor | None = None) -> Tensor:
    """Each pair's term of equation 5. `preference` is its mean label, a tie counting as one half.

    With `slip`, that share of the labels is taken to be flipped, however clear the difference.
    """
    if slip is not None:
        logits = torch.logaddexp((1 - slip).log() + logits, slip.log()) - torch.logaddexp(
            slip.log() + logits, (1 - slip).log()
        )
    return functional.binary_cross_entropy_with_logits(logits, preference.expand_as(logits), reduction="none")


def sparsity(weights: Tensor) -> Tensor:
    """Σ|w| over each segment (equation 6)."""
    return weights.abs().sum(-1)


def root_sparsity(weights: Tensor) -> Tensor:
    """Σ√w over each segment. It presses faint weights to zero, and leaves strong ones nearly alone."""
    return ((weights + ROOT_OFFSET).sqrt() - math.sqrt(ROOT_OFFSET)).sum(-1)


def roughness(weights: Tensor, inside: Tensor) -> Tensor:
    """Σ(wₜ − wₜ₊₁)² over each segment (equation 7). `inside` marks the steps before its end."""
    return (weights.diff(dim=-1).square() * inside[..., 1:]).sum(-1)


def mean_over_labels(terms: Tensor, labels: Tensor) -> Tensor:
    """Each member's mean of one term for each pair. A pair with three labels counts three times."""
    return (terms * labels).sum(-1) / labels.sum(-1)
