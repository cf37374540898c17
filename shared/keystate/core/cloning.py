"""Behavioural cloning of many policies at once, each on its own subset of the steps."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from keystate.core.devices import Compute
from keystate.core.inputs import Rows, Table
from keystate.core.optimiser import Adam, descend, one_cycle
from keystate.core.policy import SMALL_DQN, Policies
from keystate.core.progress import Progress, no_progress
from keystate.core.screens import PIXELS
from keystate.core.stepping import Feed, Number, run_steps

HIDDEN, BATCH, LEARNING_RATE = (200, 200), 256, 3e-3
SCREEN_HIDDEN, SCREEN_BATCH, SCREEN_LEARNING_RATE = (256,), 32, 1e-3


def cloning_loss(outputs: Tensor, actions: Tensor) -> Tensor:
    """Squared error, or cross-entropy for discrete actions, summed so that policies do not interact."""
    if actions.is_floating_point():
        return functional.mse_loss(outputs, actions) * len(outputs)
    return functional.cross_entropy(outputs.flatten(0, 1), actions.flatten()) * len(outputs)


def clone(
    states: Rows,
    actions: np.ndarray,
    subsets: Sequence[np.ndarray],
    *,
    outputs: int,
    steps: int,
    seed: int,
    compute: Compute,
    progress: Progress = no_progress,
) -> Policies:
    """One policy for each subset of rows. `actions` are float vectors, or integers below `outputs`.

    States that are a `Table` are each a few screens.
    """
    # They start alike, so that they end up different only through what they are trained on.
    seeds = [seed] * len(subsets)
    if isinstance(states, Table):
        policies = Policies(seeds, (states.shape[1], *SCREEN_HIDDEN, outputs), SMALL_DQN)
        policies.standardiser.fit_screens(
            Table((len(states), PIXELS), lambda rows: states[rows][:, -PIXELS:])
        )
        size, peak_rate = SCREEN_BATCH, SCREEN_LEARNING_RATE
    else:
        policies = Policies(seeds, (states.shape[1], *HIDDEN, outputs))
        policies.standardiser.fit(states)
        size, peak_rate = BATCH, LEARNING_RATE
    policies.to(compute.device)
    feed = Feed(states, lambda rows: rows.float() if rows.is_floating_point() else rows, compute.device)
    targets = torch.as_tensor(actions, device=compute.device)
    optimiser = Adam(list(policies.parameters()))
    rng = np.random.default_rng(seed)

    def batches() -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        for number in range(steps):
            progress(number / steps)
            # One draw serves every policy, so that none depends on which others are stacked with it.
            places = rng.random(size)
            drawn = np.concatenate([subset[(places * len(subset)).astype(np.intp)] for subset in subsets])
            yield peak_rate * one_cycle(number / steps), feed.draw(drawn), drawn

    def step(rate: Number, drawn: Tensor, rows: Tensor) -> None:
        batch, wanted = (
            x.unflatten(0, (-1, size)) for x in (feed.take(drawn), targets.index_select(0, rows))
        )
        descend(cloning_loss(policies(batch, compute.precision), wanted), [optimiser], rate)

    run_steps(step, batches(), compute.device)
    return policies
