"""Adam and Muon for stacked networks, and the schedules that training follows."""

import math
from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from torch.optim.adam import adam

from keystate.core.stepping import Number, folded


def cosine_fall(done: float) -> float:
    return 0.5 * (1 + math.cos(math.pi * done))


def one_cycle(done: float, rise: float = 0.2) -> float:
    """The learning rate as a share of its peak: a straight rise, then half a cosine down to zero."""
    if done < rise:
        return 0.04 + 0.96 * done / rise
    return cosine_fall((done - rise) / (1 - rise))


def penalty_ramp(done: float) -> float:
    """The share of λ in force: it rises from zero over the first half of training (section 4.2)."""
    return min(1.0, 2 * done)


class Optimiser(Protocol):
    parameters: Sequence[Tensor]

    def step(self, gradients: list[Tensor], learning_rate: Number) -> None: ...


def descend(loss: Tensor, optimisers: Sequence[Optimiser], learning_rate: Number) -> None:
    parameters = [parameter for optimiser in optimisers for parameter in optimiser.parameters]
    gradients = iter(torch.autograd.grad(loss, parameters))
    with torch.no_grad():
        for optimiser in optimisers:
            optimiser.step([next(gradients) for _ in optimiser.parameters], learning_rate)


class Adam:
    """Torch's fused Adam. `torch.optim.Adam` would import the compiler, which takes as long as a fit."""

    def __init__(self, parameters: Sequence[Tensor], beta2: float = 0.999, eps: float = 1e-8) -> None:
        self.parameters, self._beta2, self._eps = parameters, beta2, eps
        self._means = [torch.zeros_like(parameter) for parameter in parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters]
        self._steps = [parameter.new_zeros(()) for parameter in parameters]

    def state(self) -> list[Tensor]:
        return [*self._means, *self._squares, *self._steps]

    def step(self, gradients: list[Tensor], learning_rate: Number) -> None:
        adam(
            list(self.parameters),
            # The fused kernel reads memory in order, so a gradient must be laid out like its parameter.
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self._beta2,
            lr=learning_rate,
            weight_decay=0.0,
            eps=self._eps,
            maximize=False,
        )


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


class Muon:
    """Muon (Jordan et al., 2024), scaled to take Adam's learning rate. Torch's own takes no stacks."""

    MOMENTUM = 0.95

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self.parameters = parameters
        self._means = [torch.zeros_like(parameter) for parameter in parameters]

    def step(self, gradients: list[Tensor], learning_rate: Number) -> None:
        for parameter, mean, gradient in zip(self.parameters, self._means, gradients, strict=True):
            mean.lerp_(gradient, 1 - self.MOMENTUM)
            direction, rate = folded(orthogonalised(gradient.lerp(mean, self.MOMENTUM)), learning_rate)
            parameter.sub_(direction, alpha=rate * 0.2 * math.sqrt(max(parameter.shape[1:])))
