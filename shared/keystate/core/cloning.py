"""Behavioural cloning of many policies at once, each on its own subset of the steps."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from keystate.core.devices import Compute
from keystate.core.optimiser import Adam, descend, one_cycle
from keystate.core.policy import Policies
from keystate.core.progress import Progress, no_progress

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
    for step in range(steps):
        # One draw serves every policy, so that none depends on which others are stacked with it.
        places = rng.random(BATCH)
        drawn = np.concatenate([subset[(places * len(subset)).astype(np.intp)] for subset in subsets])
        rows = torch.as_tensor(drawn, device=compute.device)
        batch, wanted = (x.index_select(0, rows).unflatten(0, (-1, BATCH)) for x in (inputs, targets))
        loss = cloning_loss(policies(batch, compute.precision), wanted)
        descend(loss, [optimiser], LEARNING_RATE * one_cycle(step / steps))
        progress(step / steps)
    return policies
