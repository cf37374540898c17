"""Fit a stack of reward models to labelled pairs of segments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from keystate.core import losses
from keystate.core.architecture import GATE_SIGNS, Architecture
from keystate.core.devices import Compute
from keystate.core.inputs import Rows
from keystate.core.optimiser import Adam, Muon, Optimiser, descend, one_cycle, penalty_ramp
from keystate.core.pairs import Pairs, pair_batches
from keystate.core.progress import Progress, no_progress
from keystate.core.reward_model import RewardModel
from keystate.core.segments import PAPER_LENGTH, Segments
from keystate.core.stepping import Feed, Number, folded, run_steps


@dataclass(frozen=True)
class Schedule:
    """A `fast` one standardises the inputs, and follows one cycle of Muon rather than constant Adam."""

    steps: int
    pairs_per_step: int
    learning_rate: float
    fast: bool


class Member(NamedTuple):
    """`seed` decides its first weights and its batches. `decay` shrinks its matrices at every step."""

    seed: int
    lambda1: float = 0.0
    lambda2: float = 0.0
    decay: float = 0.0


class Batch(NamedTuple):
    """Each member's pairs. `inside` has the shape (members, pairs, 2, steps), and `inputs` a row for each."""

    inputs: Tensor
    inside: Tensor
    preference: Tensor
    labels: Tensor


def batch_of(pairs: Pairs, segments: Segments) -> list[np.ndarray]:
    """A `Batch`'s fields, with the inputs as row numbers. Short segments repeat their last step."""
    shown = segments[np.stack([pairs.first, pairs.second], axis=-1)]
    steps, lengths = np.arange(shown.lengths.max()), shown.lengths[..., None]
    rows = shown.starts[..., None] + np.minimum(steps, lengths - 1)
    columns = (steps < lengths, pairs.preference, pairs.labels)
    return [rows.ravel(), *(each.astype(np.float32) for each in columns)]


def objective(model: RewardModel, batch: Batch, lambdas: Tensor | None) -> Tensor:
    """Equation 4 for each member, given its λ₁ and λ₂. The penalties cover both segments of a pair."""
    rewards, weights = model(batch.inputs.unflatten(0, (model.members, -1)))
    logits = losses.preference_logits(rewards.view_as(batch.inside) * batch.inside)
    terms = losses.cross_entropy(logits, batch.preference, model.slip())
    if weights is not None and lambdas is not None:
        weights = weights.view_as(batch.inside) * batch.inside
        gated = model.architecture.form == "gated"
        sparsity = losses.root_sparsity if gated else losses.sparsity
        if gated and model.vision:
            # The games' λ suit a weight that can shrink for free. In full, they would shut every gate.
            lambdas = lambdas / PAPER_LENGTH
        terms = terms + lambdas[:, :1] * sparsity(weights).sum(-1)
        terms = terms + lambdas[:, 1:] * losses.roughness(weights, batch.inside).sum(-1)
    return losses.mean_over_labels(terms, batch.labels)


def _optimisers(model: RewardModel, schedule: Schedule) -> list[Optimiser]:
    if not schedule.fast:
        return [Adam(list(model.parameters()))]
    # Muon is for hidden layers: it would give every output the same size.
    hidden = [matrix for matrix in model.matrices() if matrix.shape[2] > len(GATE_SIGNS)]
    rest = [each for each in model.parameters() if not any(each is matrix for matrix in hidden)]
    return [Muon(hidden), Adam(rest, beta2=0.95)]


def fit(
    inputs: Rows,
    segments: Segments,
    pairs: Pairs,
    *,
    architecture: Architecture,
    schedule: Schedule,
    members: Sequence[Member],
    compute: Compute,
    progress: Progress = no_progress,
) -> RewardModel:
    """Minimise equation 4. `segments` are ranges of `inputs`, and `pairs` index `segments`."""
    model = RewardModel(architecture, [member.seed for member in members])
    if model.vision:
        model.standardiser.fit_screens(inputs, architecture.mask, plainly=not schedule.fast)
    elif schedule.fast:
        model.standardiser.fit(inputs[:])
    model.to(compute.device)
    feed = Feed(inputs, partial(model.encoded, precision=compute.precision), compute.device)
    lambdas = torch.tensor([(each.lambda1, each.lambda2) for each in members], device=compute.device)
    decays = torch.tensor([each.decay for each in members], device=compute.device)[:, None, None]
    penalised = bool(lambdas.any())
    optimisers, matrices = _optimisers(model, schedule), model.matrices()
    streams = [
        pair_batches(len(pairs), schedule.pairs_per_step, np.random.default_rng(member.seed))
        for member in members
    ]

    def batches() -> Iterator[list[np.ndarray | float]]:
        for number in range(schedule.steps):
            progress(done := number / schedule.steps)
            rate = schedule.learning_rate * (one_cycle(done) if schedule.fast else 1.0)
            drawn = pairs[np.stack([next(stream) for stream in streams])]
            rows, *rest = batch_of(drawn, segments)
            yield [rate, penalty_ramp(done), feed.draw(rows), *rest]

    def step(rate: Number, ramp: Number, drawn: Tensor, *rest: Tensor) -> None:
        loss = objective(model, Batch(feed.take(drawn), *rest), ramp * lambdas if penalised else None)
        # Summed, so that members do not interact.
        descend(loss.sum(), optimisers, rate)
        shares, factor = folded(decays, rate)
        with torch.no_grad():
            for matrix in matrices:
                matrix.addcmul_(matrix, shares, value=-factor)

    run_steps(step, batches(), compute.device)
    return model
