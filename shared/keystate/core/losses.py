"""The objective of Zhang and Kashima (2023), equations 2 to 7.

Values per step have the shape (..., segments, steps), and are zero past a segment's end. `first` and
`second` index the two segments of each pair.
"""

from torch import Tensor
from torch.nn import functional


def preference_logits(rewards: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """G(τ₁) − G(τ₂), the log-odds that the first segment is preferred (equations 2 and 3)."""
    returns = rewards.sum(-1)
    return returns[..., first] - returns[..., second]


def cross_entropy(logits: Tensor, preference: Tensor) -> Tensor:
    """Each pair's term of equation 5. `preference` is its mean label, a tie counting as one half."""
    return functional.binary_cross_entropy_with_logits(logits, preference.expand_as(logits), reduction="none")


def sparsity(weights: Tensor) -> Tensor:
    """Σ|w| over each segment (equation 6)."""
    return weights.abs().sum(-1)


def roughness(weights: Tensor, inside: Tensor) -> Tensor:
    """Σ(wₜ − wₜ₊₁)² over each segment (equation 7). `inside` marks the steps before its end."""
    return (weights.diff(dim=-1).square() * inside[..., 1:]).sum(-1)


def objective(
    rewards: Tensor,
    weights: Tensor | None,
    inside: Tensor,
    *,
    first: Tensor,
    second: Tensor,
    preference: Tensor,
    labels: Tensor,
    lambda1: float,
    lambda2: float,
) -> Tensor:
    """Equation 4, averaged over labels: a pair with three of them counts three times.

    The penalties cover both segments of a pair. A model without weights has none.
    """
    terms = cross_entropy(preference_logits(rewards, first, second), preference)
    if weights is not None:
        penalty = lambda1 * sparsity(weights) + lambda2 * roughness(weights, inside)
        terms = terms + penalty[..., first] + penalty[..., second]
    return (terms * labels).sum(-1) / labels.sum()
