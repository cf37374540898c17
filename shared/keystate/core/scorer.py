"""A fitted model with the statistics of its training states: all that scoring needs."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import safetensors.torch
import torch

from keystate.core.reward_model import Architecture, RewardModel

PERCENTS = np.linspace(0, 100, 1001)
# Small enough for the activations to stay in the processor's cache.
BLOCK_ROWS = 2048


@torch.inference_mode()
def predict(model: RewardModel, states: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each state's reward, and its weight if the model has one."""
    device = model.standardiser.mean.device
    rewards = np.empty(len(states), np.float32)
    weights = None if model.weighting is None else np.empty_like(rewards)
    for start in range(0, len(states), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        reward, weight = model(torch.from_numpy(states[block].astype(np.float32)).to(device))
        rewards[block] = reward.cpu().numpy()
        if weights is not None:
            weights[block] = weight.cpu().numpy()
    return rewards, weights


@dataclass(frozen=True)
class Scorer:
    model: RewardModel
    median_reward: float
    importance_quantiles: np.ndarray

    @classmethod
    def calibrated(cls, model: RewardModel, training_states: np.ndarray) -> Self:
        rewards, weights = predict(model, training_states)
        median = float(np.median(rewards))
        importance = np.abs(rewards - median if weights is None else weights)
        return cls(model, median, np.percentile(importance.astype(np.float64), PERCENTS))

    def __call__(self, states: np.ndarray) -> dict[str, np.ndarray]:
        rewards, weights = predict(self.model, states)
        if weights is None:
            weights = rewards - self.median_reward
        importance = np.abs(weights)
        # Where many training states are alike the percentile jumps. Rounding, which differs with the
        # batch's size, must not decide on which side of the jump those very states fall.
        rounding = 2e-6 * (self.importance_quantiles[-1] + abs(self.median_reward))
        percentile = np.interp(importance + rounding, self.importance_quantiles, PERCENTS).astype(np.float32)
        return {"importance": importance, "weight": weights, "reward": rewards, "percentile": percentile}

    def untrained(self, seed: int) -> RewardModel:
        """The same network with the same preprocessing, freshly initialised."""
        model = RewardModel(self.model.architecture, seed)
        model.standardiser.load_state_dict(self.model.standardiser.state_dict())
        return model

    def dump(self) -> tuple[bytes, bytes]:
        """The architecture as JSON, and the numbers as safetensors."""
        tensors = {f"model.{name}": tensor.cpu() for name, tensor in self.model.state_dict().items()}
        tensors["median_reward"] = torch.tensor(self.median_reward, dtype=torch.float64)
        tensors["importance_quantiles"] = torch.from_numpy(self.importance_quantiles)
        return json.dumps(asdict(self.model.architecture)).encode(), safetensors.torch.save(tensors)

    @classmethod
    def load(cls, architecture: bytes, numbers: bytes) -> Self:
        fields = {k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(architecture).items()}
        model = RewardModel(Architecture(**fields), seed=0)  # type: ignore[arg-type]
        tensors = safetensors.torch.load(numbers)
        median, quantiles = tensors.pop("median_reward"), tensors.pop("importance_quantiles")
        model.load_state_dict({name.removeprefix("model."): tensor for name, tensor in tensors.items()})
        return cls(model, median.item(), quantiles.numpy())
