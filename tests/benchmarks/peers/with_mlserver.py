"""MLServer runtimes that give keystate's six scores from a keystate model's numbers, in float32."""

import warnings
from pathlib import Path

import numpy as np
import torch
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

from keystate.core.reward_model import RewardModel
from keystate.core.scorer import PERCENTS, Scorer


class InTorch(torch.nn.Module):
    """The default method's network, as a user would port it."""

    def __init__(self, scorer):
        super().__init__()
        ensemble = scorer.ensemble
        self.model = RewardModel(ensemble.architecture, range(ensemble.members))
        self.model.load_state_dict({name: torch.tensor(each) for name, each in ensemble.numbers.items()})
        for name, values in {**scorer.familiarity.numbers, "offsets": scorer.offsets}.items():
            self.register_buffer(name.rpartition(".")[2], torch.tensor(values))

    def forward(self, states):
        rewards, _ = self.model(self.model.encoded(states).expand(self.model.members, -1, -1))
        weights = rewards - self.offsets
        weight = weights.mean(0)
        standardised = (states - self.mean) * self.inverse_scale
        nearest = torch.addmm(self.landmarks.square().sum(1), standardised, self.landmarks.T, alpha=-2).amin(
            1
        )
        far = nearest + standardised.square().sum(1) > self.radius.square()
        far |= (states.clamp(self.low, self.high) != states).any(1)
        return weight, far, ((weights - weight).square().sum(0) / (self.model.members - 1)).sqrt()


class KeystatesScorer(MLModel):
    """With keystate's own code inside, so that only the servers differ."""

    async def load(self):
        folder = Path(self.settings.parameters.uri)
        self.scorer = Scorer.load(*((folder / name).read_bytes() for name in ("architecture", "numbers")))
        return True

    def scores(self, states):
        return self.scorer(states)

    async def predict(self, payload):
        scores = self.scores(NumpyCodec.decode_input(payload.inputs[0]))
        outputs = [NumpyCodec.encode_output(name, values) for name, values in scores.items()]
        return InferenceResponse(model_name=self.name, outputs=outputs)


class TorchScript(KeystatesScorer):
    async def load(self):
        await super().load()
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            example = torch.zeros(2, self.scorer.ensemble.architecture.input_width)
            self.network = torch.jit.freeze(torch.jit.trace(InTorch(self.scorer).eval(), example))
        return True

    @torch.inference_mode()
    def scores(self, states):
        blocks = [self.network(block) for block in torch.as_tensor(states, dtype=torch.float32).split(1024)]
        weight, far, spread = (
            np.concatenate([each.numpy() for each in part]) for part in zip(*blocks, strict=True)
        )
        importance = np.abs(weight)
        percentile = np.interp(importance, self.scorer.importance_quantiles, PERCENTS).astype(np.float32)
        return {
            "importance": importance,
            "weight": weight,
            "reward": weight,
            "percentile": percentile,
            "far": far,
            "spread": spread,
        }
