"""Fit a reward model to labelled pairs of segments."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from keystate.core.devices import Compute
from keystate.core.losses import objective
from keystate.core.optimiser import Adam, one_cycle, penalty_ramp
from keystate.core.pairs import Pairs, pair_batches
from keystate.core.progress import Progress, no_progress
from keystate.core.reward_model import Architecture, RewardModel
from keystate.core.segments import Segments


@dataclass(frozen=True)
class Schedule:
    steps: int
    pairs_per_step: int
    learning_rate: float
    one_cycle: bool
    standardise: bool
    fill_batches: bool


def by_segment(values: Tensor, inside: Tensor) -> Tensor:
    """Lay the values of consecutive segments out as rows, with zeros past each segment's end."""
    if values.numel() == inside.numel():
        return values.view(inside.shape)
    return values.new_zeros(inside.shape).masked_scatter(inside, values)


def batch_loss(
    model: RewardModel,
    states: Tensor,
    segments: Segments,
    batch: Pairs,
    lambdas: tuple[float, float],
    precision: torch.dtype,
) -> Tensor:
    """The objective on `batch`, encoding each of its segments once however many pairs share it."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=states.device)

    used = batch.segments()
    segments, batch = segments[used], batch.among(used)
    inside = tensor(np.arange(segments.lengths.max()) < segments.lengths[:, None])
    rewards, weights = model(states.index_select(0, tensor(segments.rows())), precision)
    return objective(
        by_segment(rewards, inside),
        None if weights is None else by_segment(weights, inside),
        inside,
        first=tensor(batch.first),
        second=tensor(batch.second),
        preference=tensor(batch.preference.astype(np.float32)),
        labels=tensor(batch.labels.astype(np.float32)),
        lambda1=lambdas[0],
        lambda2=lambdas[1],
    )


def fit(
    states: np.ndarray,
    segments: Segments,
    pairs: Pairs,
    *,
    architecture: Architecture,
    schedule: Schedule,
    lambdas: tuple[float, float],
    seed: int,
    compute: Compute,
    progress: Progress = no_progress,
) -> RewardModel:
    """Minimise equation 4. `segments` are ranges of `states`, and `pairs` index `segments`."""
    model = RewardModel(architecture, seed)
    if schedule.standardise:
        model.standardiser.fit(states)
    model.to(compute.device)
    inputs = torch.as_tensor(states, dtype=torch.float32, device=compute.device)
    optimiser = Adam(model.parameters())
    rng = np.random.default_rng(seed)
    batches = pair_batches(pairs, schedule.pairs_per_step, rng, fill=schedule.fill_batches)
    for step in range(schedule.steps):
        done = step / schedule.steps
        ramped = (penalty_ramp(done) * lambdas[0], penalty_ramp(done) * lambdas[1])
        loss = batch_loss(model, inputs, segments, next(batches), ramped, compute.precision)
        optimiser.descend(loss, schedule.learning_rate * (one_cycle(done) if schedule.one_cycle else 1.0))
        progress(done)
    return model
