"""Clone a policy with d3rlpy, take steps of offline RL, or train on an export. Print the result."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path

import d3rlpy
import h5py
import minari
import numpy as np
from d3rlpy.optimizers import AdamFactory, CosineAnnealingLRFactory


def clone(seed, steps, learning_rate):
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


def step_seconds(algo, steps, warm_up):
    data = dict(np.load(f"{algo}.npz"))
    states, ends = data["states"], np.zeros((2, len(data["states"])))
    ends[data["terminated"].astype(int), np.cumsum(data["lengths"]) - 1] = 1
    columns = {
        "actions": data["actions"],
        "rewards": data["rewards"],
        "timeouts": ends[0],
        "terminals": ends[1],
    }
    # Its default networks are keystate's: 256-256, and those of Mnih et al. (2015).
    if algo == "iql":
        dataset = d3rlpy.dataset.MDPDataset(states, **columns)
        scaler = d3rlpy.preprocessing.StandardObservationScaler(mean=states.mean(0), std=states.std(0))
        config = d3rlpy.algos.IQLConfig(batch_size=256, observation_scaler=scaler)
    else:
        picker = d3rlpy.dataset.FrameStackTransitionPicker(4)
        dataset = d3rlpy.dataset.MDPDataset(
            states.reshape(-1, 1, 84, 84), **columns, transition_picker=picker
        )
        config = d3rlpy.algos.DQNConfig(
            batch_size=32,
            q_func_factory=d3rlpy.models.QRQFunctionFactory(n_quantiles=200),
            observation_scaler=d3rlpy.preprocessing.PixelObservationScaler(),
        )
    learner = config.create(device="cpu:0")
    learner.build_with_dataset(dataset)
    for number in range(warm_up + steps):
        if number == warm_up:
            began = time.perf_counter()
        learner.update(dataset.sample_transition_batch(config.batch_size))
    return (time.perf_counter() - began) / steps


def opened(export, way):
    if way == "h5py":
        with h5py.File(export) as file:
            keys = ("observations", "actions", "rewards", "terminals", "timeouts")
            return d3rlpy.dataset.MDPDataset(**{key: file[key][()] for key in keys})
    os.environ["MINARI_DATASETS_PATH"] = str(Path.cwd())
    if way == "get_minari":
        return d3rlpy.datasets.get_minari(export)[0]
    episodes = [
        d3rlpy.dataset.Episode(
            each.observations[:-1], each.actions, each.rewards[:, None], each.terminations[-1]
        )
        for each in minari.load_dataset(export)
    ]
    return d3rlpy.dataset.create_infinite_replay_buffer(episodes)


def load(export, way):
    """A digest of the states as d3rlpy holds them, and its losses as it trains on them."""
    dataset = opened(export, way)
    states = np.concatenate([each.observations for each in dataset.episodes])
    quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False}
    epochs = d3rlpy.algos.IQLConfig().create(device="cpu:0").fit(dataset, 400, 100, **quiet)
    losses = [metrics["actor_loss"] for _, metrics in epochs]
    return {"states": hashlib.sha256(states.tobytes()).hexdigest(), "losses": losses}


settings = json.loads(sys.argv[1])
print(
    json.dumps((step_seconds if "algo" in settings else load if "export" in settings else clone)(**settings))
)
