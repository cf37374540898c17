"""A fitted ensemble with the statistics of its training inputs: all that scoring needs."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from keystate.core.familiarity import Familiarity
from keystate.core.reward_model import Architecture, RewardModel

PERCENTS = np.linspace(0, 100, 1001)
# Few enough for the activations to stay in the processor's cache.
BLOCK_ROWS = 1024


def _blocks(model: RewardModel, inputs: np.ndarray) -> Iterator[tuple[slice, Tensor]]:
    device = model.standardiser.mean.device
    rows = BLOCK_ROWS if device.type == "cpu" else 64 * BLOCK_ROWS
    for start in range(0, len(inputs), rows):
        block = slice(start, start + rows)
        yield block, torch.from_numpy(inputs[block].astype(np.float32)).to(device)


@torch.inference_mode()
def predict(model: RewardModel, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each member's reward for each input, and its weight if it is the published one."""
    rewards = np.empty((model.members, len(inputs)), np.float32)
    weights = np.empty_like(rewards) if model.architecture.form == "product" else None
    for block, rows in _blocks(model, inputs):
        reward, weight = model(model.encoded(rows).expand(model.members, -1, -1))
        rewards[:, block] = reward.cpu().numpy()
        if weights is not None:
            weights[:, block] = weight.cpu().numpy()
    return rewards, weights


class Scorer(nn.Module):
    """Labels leave a constant in the reward free. Of all the rewards that they allow, the one whose median
    is zero needs the least weight: Σ|w| is lowest there, with every value at ±1 and w equal to the reward.
    So that is the weight of every form but the published one, which keeps its own.
    """

    offsets: Tensor
    importance_quantiles: Tensor

    def __init__(self, model: RewardModel) -> None:
        super().__init__()
        self.model = model.cpu()
        self.familiarity = Familiarity(model.architecture.input_width)
        self.register_buffer("offsets", torch.zeros(model.members, 1))
        self.register_buffer("importance_quantiles", torch.zeros(len(PERCENTS), dtype=torch.float64))

    @classmethod
    def calibrated(cls, model: RewardModel, training_inputs: np.ndarray) -> Self:
        rewards, weights = predict(model, training_inputs)
        scorer = cls(model)
        scorer.familiarity.fit(training_inputs)
        medians = np.median(rewards, axis=1, keepdims=True)
        # The median of a mean is not quite the mean of the medians.
        offsets = medians + np.median((rewards - medians).mean(axis=0))
        scorer.offsets = torch.from_numpy(offsets)
        importance = np.abs(scorer._settled(rewards, weights).mean(axis=0))
        scorer.importance_quantiles = torch.from_numpy(np.percentile(importance.astype(np.float64), PERCENTS))
        return scorer

    def _settled(self, rewards: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return rewards - self.offsets.cpu().numpy() if weights is None else weights

    def member_weights(self, inputs: np.ndarray) -> np.ndarray:
        return self._settled(*predict(self.model, inputs))

    @torch.inference_mode()
    def far(self, inputs: np.ndarray) -> np.ndarray:
        flags = np.empty(len(inputs), bool)
        for block, rows in _blocks(self.model, inputs):
            flags[block] = self.familiarity(rows).cpu().numpy()
        return flags

    def forward(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """A lone member has no `spread`."""
        rewards, own_weights = predict(self.model, inputs)
        weights = self._settled(rewards, own_weights)
        weight = weights.mean(axis=0)
        importance, quantiles = np.abs(weight), self.importance_quantiles.cpu().numpy()
        # Where many training states are alike the percentile jumps. Rounding, which differs with the
        # batch's size, must not decide on which side of the jump those very states fall.
        rounding = 2e-6 * (quantiles[-1] + self.offsets.abs().max().item())
        median = 0.0 if self.model.architecture.form == "gated" else self.offsets.mean().item()
        scores = {
            "importance": importance,
            "weight": weight,
            "reward": weight + median if own_weights is None else rewards.mean(axis=0),
            "percentile": np.interp(importance + rounding, quantiles, PERCENTS).astype(np.float32),
            "far": self.far(inputs),
        }
        return scores | {"spread": weights.std(axis=0, ddof=1)} if self.model.members > 1 else scores

    def untrained(self, rng: np.random.Generator) -> RewardModel:
        """The same networks with the same preprocessing, freshly initialised."""
        model = RewardModel(self.model.architecture, rng.integers(2**32, size=self.model.members).tolist())
        model.standardiser.load_state_dict(self.model.standardiser.state_dict())
        return model

    def dump(self) -> tuple[bytes, bytes]:
        """The architecture as JSON, and the numbers as safetensors."""
        tensors = {name: tensor.cpu() for name, tensor in self.state_dict().items()}
        return json.dumps(asdict(self.model.architecture)).encode(), safetensors.torch.save(tensors)

    @classmethod
    def load(cls, architecture: bytes, numbers: bytes) -> Self:
        fields = {k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(architecture).items()}
        tensors = safetensors.torch.load(numbers)
        scorer = cls(RewardModel(Architecture(**fields), [0] * len(tensors["offsets"])))  # type: ignore[arg-type]
        scorer.load_state_dict(tensors)
        return scorer
