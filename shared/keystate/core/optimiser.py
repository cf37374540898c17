"""Adam, and the schedules that training follows."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


def one_cycle(done: float, rise: float = 0.2) -> float:
    """The learning rate as a share of its peak: a straight rise, then half a cosine down to zero."""
    if done < rise:
        return 0.04 + 0.96 * done / rise
    return 0.5 * (1 + math.cos(math.pi * (done - rise) / (1 - rise)))


def penalty_ramp(done: float) -> float:
    """The share of λ in force: it rises from zero over the first half of training (section 4.2)."""
    return min(1.0, 2 * done)


class Adam:
    """Torch's fused Adam. `torch.optim.Adam` would import the compiler, which takes as long as a fit."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self._means = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._steps = [parameter.new_zeros(()) for parameter in self._parameters]

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        # The fused kernel reads memory in order, so a gradient must be laid out like its parameter.
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self._parameters)]
        with torch.no_grad():
            adam(
                self._parameters,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
