"""Fit imitation's reward network, and say how accurate it is on unseen episodes as the seconds pass."""

import json
import sys
import time

import gymnasium
import numpy as np
import torch
from imitation.algorithms import preference_comparisons as comparisons
from imitation.data.types import Trajectory
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm, evaluating

# Pairs between two looks at the accuracy. The clock stops for each look.
PAIRS_IN_A_TURN = 1280


def fragment(states):
    # Without rewards, or each step would also compute the true reward's loss.
    return Trajectory(np.vstack([states, states[-1:]]), np.zeros((len(states), 1), np.float32), None, False)


def main(seed, wanted, most_seconds, learning_rate, batch, width):
    data, rng = dict(np.load("fitting.npz")), np.random.default_rng(seed)
    torch.manual_seed(seed)
    pairs = [(fragment(first), fragment(second)) for first, second in data["pairs"]]
    spaces = (gymnasium.spaces.Box(-np.inf, np.inf, (size,)) for size in (data["pairs"].shape[-1], 1))
    network = BasicRewardNet(
        *spaces, use_action=False, hid_sizes=(width, width), normalize_input_layer=RunningNorm
    )
    trainer = comparisons.BasicRewardTrainer(
        comparisons.PreferenceModel(network),
        comparisons.CrossEntropyRewardLoss(),
        rng,
        batch_size=batch,
        lr=learning_rate,
        custom_logger=logger.configure("imitation", []),
    )

    def accuracy():
        states = torch.from_numpy(data["unseen"])
        with torch.no_grad(), evaluating(network):
            returns = network(states.flatten(0, 1), None, None, None).view(states.shape[:2]).sum(1).numpy()
        return float((returns[data["better"]] > returns[data["worse"]]).mean())

    seconds, curve = 0.0, []
    while True:
        for turn in np.array_split(rng.permutation(len(pairs)), -(-len(pairs) // PAIRS_IN_A_TURN)):
            dataset = comparisons.PreferenceDataset()
            dataset.push([pairs[place] for place in turn], data["preference"][turn])
            began = time.perf_counter()
            trainer.train(dataset)
            seconds += time.perf_counter() - began
            curve.append((seconds, accuracy()))
            if curve[-1][1] >= wanted or seconds >= most_seconds:
                return curve


print(json.dumps(main(**json.loads(sys.argv[1]))))
