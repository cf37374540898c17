"""Train the Hopper policy that `keystate demo` records, with PPO (Schulman et al., 2017).

    python scripts/train_demo_policy.py services/keystate_services/preferences/demo_policy.safetensors

The policy with the best test return is kept.
"""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from torch.distributions import Normal

from keystate.core.policy import Policies

ENVIRONMENT = "Hopper-v5"
HIDDEN = (64, 64)
ENVIRONMENTS, HORIZON = 32, 256
EPOCHS, BATCH, LEARNING_RATE, CLIP = 10, 512, 5e-4, 0.2
DISCOUNT, TRACE_DECAY, REWARD_SCALE = 0.995, 0.95, 0.01
# The actor's inputs are standardised by the states of this many rollouts, and fixed from then on.
ADAPTING_ROLLOUTS = 60


class Agent(torch.nn.Module):
    def __init__(self, state_width: int, action_width: int) -> None:
        super().__init__()
        self.actor = Policies([0], (state_width, *HIDDEN, action_width))
        self.critic = Policies([1], (state_width, *HIDDEN, 1))
        self.critic.standardiser = self.actor.standardiser
        self.log_std = torch.nn.Parameter(torch.full((action_width,), -0.5))

    def distribution(self, states: torch.Tensor) -> Normal:
        return Normal(self.actor(states[None])[0], self.log_std.exp(), validate_args=False)

    def value(self, states: torch.Tensor) -> torch.Tensor:
        return self.critic(states[None])[0, :, 0]


@torch.no_grad()
def collect(agent: Agent, envs: gym.vector.VectorEnv, state: np.ndarray) -> tuple[np.ndarray, list]:
    """The next state, and the states, actions, log-probabilities, advantages and returns of one rollout."""
    steps = []
    for _ in range(HORIZON):
        states = torch.tensor(state, dtype=torch.float32)
        distribution = agent.distribution(states)
        actions = distribution.sample()
        state, reward, fell, timed_out, info = envs.step(actions.clamp(-1, 1).numpy())
        reached = state.copy()
        for index in np.flatnonzero(timed_out):
            reached[index] = info["final_obs"][index]
        ahead = agent.value(torch.tensor(reached, dtype=torch.float32)) * torch.tensor(~fell)
        target = torch.tensor(reward * REWARD_SCALE, dtype=torch.float32) + DISCOUNT * ahead
        log_probability = distribution.log_prob(actions).sum(-1)
        steps.append((states, actions, log_probability, target, torch.tensor(~(fell | timed_out))))
    states, actions, log_probabilities, targets, goes_on = map(torch.stack, zip(*steps, strict=True))
    values = agent.value(states.flatten(0, 1)).view_as(targets)
    advantages = targets - values
    for step in reversed(range(HORIZON - 1)):
        advantages[step] += DISCOUNT * TRACE_DECAY * goes_on[step] * advantages[step + 1]
    columns = (states, actions, log_probabilities, advantages, advantages + values)
    return state, [column.flatten(0, 1) for column in columns]


def improve(agent: Agent, optimiser: torch.optim.Optimizer, rollout: list) -> None:
    states, actions, log_probabilities, advantages, returns = rollout
    advantages = (advantages - advantages.mean()) / advantages.std()
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(states)).split(BATCH):
            log_probability = agent.distribution(states[rows]).log_prob(actions[rows]).sum(-1)
            ratio = (log_probability - log_probabilities[rows]).exp()
            gain = torch.minimum(ratio * advantages[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[rows])
            loss = (agent.value(states[rows]) - returns[rows]).square().mean() - gain.mean()
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimiser.step()


def test_return(actor: Policies, envs: gym.vector.VectorEnv) -> float:
    """The mean return with a little action noise, so that a brittle gait is not the one kept."""
    rng = np.random.default_rng(0)
    state, _ = envs.reset(seed=1_000)
    returns, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        actions = rng.normal(actor.act(state[None])[0], 0.1).clip(-1, 1)
        state, reward, fell, timed_out, _ = envs.step(actions)
        returns += reward * playing
        playing &= ~(fell | timed_out)
    return float(returns.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rollouts", type=int, default=600)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    envs = gym.make_vec(ENVIRONMENT, ENVIRONMENTS, vectorization_mode="sync", vector_kwargs=same_step)
    test_envs = gym.make_vec(ENVIRONMENT, 16, vectorization_mode="sync")
    agent = Agent(envs.single_observation_space.shape[0], envs.single_action_space.shape[0])
    optimiser = torch.optim.Adam(agent.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.05, options.rollouts)

    state, _ = envs.reset(seed=0)
    seen, best = [], -np.inf
    for number in range(1, options.rollouts + 1):
        state, rollout = collect(agent, envs, state)
        improve(agent, optimiser, rollout)
        schedule.step()
        if number <= ADAPTING_ROLLOUTS:
            seen.append(rollout[0].numpy())
            agent.actor.standardiser.fit(np.concatenate(seen))
        if number % 20 == 0:
            score = test_return(agent.actor, test_envs)
            print(f"{number * ENVIRONMENTS * HORIZON:>9,} steps: return {score:.0f}", flush=True)
            if score > best:
                best = score
                options.out.write_bytes(agent.actor.dump())


if __name__ == "__main__":
    main()
