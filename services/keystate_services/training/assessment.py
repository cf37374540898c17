"""How good a fitted model is, on what it was not fitted to."""

import math

import numpy as np
import torch

from keystate.core.losses import cross_entropy
from keystate.core.pairs import Pairs, sample_pairs
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import predict
from keystate.core.segments import Segments, sample_segments
from keystate.specs.results import Trial
from keystate.storage.preferences import Preferences

TEST_EPISODES, TEST_SEGMENTS, TEST_PAIRS = 250, 750, 20_000


def held_out_loss(returns: np.ndarray, pairs: Pairs) -> float:
    logits = torch.from_numpy(returns[pairs.first] - returns[pairs.second])
    losses = cross_entropy(logits, torch.from_numpy(pairs.preference))
    return float(np.average(losses.numpy(), weights=pairs.labels))


def best_trial(trials: list[Trial]) -> Trial:
    """By loss, which is less noisy than accuracy. If none was measured, the first: the weakest penalties."""
    return min(trials, key=lambda trial: math.inf if trial.loss is None else trial.loss)


def unseen_accuracy(model: RewardModel, preferences: Preferences) -> tuple[int, float | None]:
    """The number of episodes with no labelled segment, and how often the model orders two segments of
    theirs as the dataset's own rewards do."""
    dataset = preferences.dataset
    seen, _ = dataset.locate(preferences.segments.starts)
    length = int(np.median(preferences.segments.lengths))
    usable = np.setdiff1d(np.flatnonzero(dataset.episodes.lengths >= length), seen)
    # Segments of a single episode would say little about others.
    if len(usable) < 2 or dataset.info.mean_return is None:
        return len(usable), None
    unseen = dataset.episodes[usable]
    # The same test for every seed and method, so that models can be compared.
    rng = np.random.default_rng(0)
    episodes, starts = sample_segments(
        unseen.lengths, episodes=TEST_EPISODES, count=TEST_SEGMENTS, length=length, rng=rng
    )
    segments = Segments(unseen.starts[episodes] + starts, np.full_like(starts, length))
    first, second = sample_pairs(len(segments), TEST_PAIRS, rng)
    truth = Pairs.merged(first, second, np.ones(len(first))).relabelled(dataset.returns(segments))
    rows, compacted = segments.compacted()
    rewards, _ = predict(model, dataset.read("states", rows))
    return len(usable), truth.accuracy(compacted.totals(rewards))
