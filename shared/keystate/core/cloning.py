"""Behavioural cloning of many policies at once, each on its own subset of the steps."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from keystate.core.devices import Compute
from keystate.core.optimiser import Adam, descend, one_cycle
from keystate.core.policy import Policies
from keystate.core.progress import Progress, no_progress
from keystate.core.stepping import Number, run_steps

HIDDEN = (200, 200)
BATCH = 256
LEARNING_RATE = 3e-3


def cloning_loss(outputs: Tensor, actions: Tensor) -> Tensor:
    """Squared error, or cross-entropy for discrete actions, summed so that policies do not interact."""
    if actions.is_floating_point():
        return functional.mse_loss(outputs, actions) * len(outputs)
    return functional.cross_entropy(outputs.flatten(0, 1), actions.flatten()) * len(outputs)


def clone(
    states: np.ndarray,
    actions: np.ndarray,
    subsets: Sequence[np.ndarray],
    *,
    outputs: int,
    steps: int,
    seed: int,
    compute: Compute,
    progress: Progress = no_progress,
) -> Policies:
    """One policy for each subset of rows. `actions` are float vectors, or integers below `outputs`."""
    policies = Policies(len(subsets), (states.shape[1], *HIDDEN, outputs), seed)
    policies.standardiser.fit(states)
    policies.to(compute.device)
    inputs = torch.as_tensor(states, dtype=torch.float32, device=compute.device)
    targets = torch.as_tensor(actions, device=compute.device)
    optimiser = Adam(list(policies.parameters()))
    rng = np.random.default_rng(seed)

    def batches() -> Iterator[tuple[float, np.ndarray]]:
        for number in range(steps):
            progress(number / steps)
            # One draw serves every policy, so that none depends on which others are stacked with it.
            places = rng.random(BATCH)
            drawn = np.concatenate([subset[(places * len(subset)).astype(np.intp)] for subset in subsets])
            yield LEARNING_RATE * one_cycle(number / steps), drawn

    def step(rate: Number, rows: Tensor) -> None:
        batch, wanted = (x.index_select(0, rows).unflatten(0, (-1, BATCH)) for x in (inputs, targets))
        descend(cloning_loss(policies(batch, compute.precision), wanted), [optimiser], rate)

    run_steps(step, batches(), compute.device)
    return policies
