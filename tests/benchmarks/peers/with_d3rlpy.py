"""Clone a policy with d3rlpy, save its numbers, and say how many seconds the training took."""

import json
import sys
import time

import d3rlpy
import numpy as np
from d3rlpy.optimizers import AdamFactory, CosineAnnealingLRFactory


def main(seed, steps, learning_rate):
    data = np.load("cloning.npz")
    states, actions, ends = data["states"], data["actions"], data["ends"]
    d3rlpy.seed(seed)
    dataset = d3rlpy.dataset.MDPDataset(states, actions, np.zeros(len(states)), np.zeros(len(states)), ends)
    mean, scale = states.mean(axis=0), states.std(axis=0)
    learner = d3rlpy.algos.BCConfig(
        batch_size=256,
        learning_rate=learning_rate,
        optim_factory=AdamFactory(lr_scheduler_factory=CosineAnnealingLRFactory(T_max=steps)),
        encoder_factory=d3rlpy.models.VectorEncoderFactory([200, 200]),
        observation_scaler=d3rlpy.preprocessing.StandardObservationScaler(mean=mean, std=scale, eps=1e-6),
    ).create(device="cpu:0")
    learner.build_with_dataset(dataset)
    began = time.perf_counter()
    # The loop inside `fit`, without its logging and checkpoints.
    for _ in range(steps):
        learner.update(dataset.sample_transition_batch(256))
    seconds = time.perf_counter() - began
    numbers = [each.detach().numpy() for each in learner.impl.modules.imitator.parameters()]
    np.savez(
        "policy.npz",
        *numbers,
        mean=mean,
        scale=scale + 1e-6,
        states=states[:100],
        actions=learner.predict(states[:100]),
    )
    return seconds


print(json.dumps(main(**json.loads(sys.argv[1]))))
