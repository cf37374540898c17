"""The options of `evaluate` and `reproduce`. As in `options.py`, everything else derives from these."""

from typing import Literal

from pydantic import Field

from keystate.specs.base import EnvironmentId, Spec
from keystate.specs.options import Recipe, RollOutOptions

Algorithm = Literal["brac", "iql", "qrdqn"]
ALGORITHM_TITLES = {"brac": "BRAC-v", "iql": "IQL", "qrdqn": "QR-DQN"}
OFFLINE_STEPS = {"fast": 10_000, "published": 1_000_000}
CHECKS = {"fast": 5, "published": 0}
CHECKPOINT_STEPS, MOST_CHECKPOINTS = 5000, 20


class OfflineOptions(Spec):
    algo: Algorithm | None = Field(
        None, description="By default `brac` for continuous actions, and `qrdqn` for discrete ones."
    )
    recipe: Recipe = Field(
        "fast", description="`published` uses the learning rates and the steps as published."
    )
    steps: int | None = Field(
        None,
        ge=1,
        le=100_000_000,
        description=f"Optimiser steps for each policy. By default {OFFLINE_STEPS['fast']:,}, "
        f"or {OFFLINE_STEPS['published']:,} as published.",
    )
    ending: Literal["bad", "good"] = Field(
        "bad",
        description="What an episode's early end means: a failure, such as a fall, or the goal. "
        "It sets the offset of the learned and the constant reward, which labels leave free.",
    )
    env: EnvironmentId | None = Field(
        None, description="The Gymnasium environment to test in. By default, the dataset's."
    )

    def total_steps(self) -> int:
        return self.steps or OFFLINE_STEPS[self.recipe]


class RepeatOptions(RollOutOptions):
    checkpoints: int | None = Field(
        None,
        ge=1,
        le=100,
        description="Times that the policies are saved and tested, the end included. A lost job goes on from "
        f"the last. By default every {CHECKPOINT_STEPS:,} steps, and at most {MOST_CHECKPOINTS} times.",
    )
    checks: int | None = Field(
        None,
        ge=0,
        le=100,
        description="Episodes in which a BRAC-v policy must earn as much of its own reward as the data's "
        f"clone does, or fall back towards that. By default {CHECKS['fast']}, or none as published. "
        "0 is wholly offline.",
    )
    stack: int = Field(
        1,
        ge=1,
        le=16,
        description="Seeds that train in one job. More is faster on a GPU, where jobs take turns.",
    )


class EvaluateOptions(RepeatOptions, OfflineOptions):
    seeds: int = Field(3, ge=1, le=100, description="Policies to train on each reward.")

    def check_episodes(self) -> int:
        return (CHECKS[self.recipe] if self.checks is None else self.checks) * (self.algo == "brac")

    def stops(self) -> list[int]:
        """The steps after which there is a checkpoint."""
        steps = self.total_steps()
        count = min(steps, self.checkpoints or min(MOST_CHECKPOINTS, max(1, steps // CHECKPOINT_STEPS)))
        return [steps * number // count for number in range(1, count + 1)]


class ReproduceOptions(RepeatOptions):
    recipe: Recipe = Field(
        "fast", description="`published` uses the paper's sampling, model, networks and steps throughout."
    )
    seeds: int = Field(
        5, ge=1, le=100, description="Policies to train on each reward, and repeats of a study."
    )
    queries: int = Field(5000, ge=1, le=1_000_000, description="Pairs to label in each dataset.")
    fit_steps: int | None = Field(
        None, ge=1, le=10_000_000, description="Optimiser steps for each model. By default, the recipe's."
    )
    steps: int | None = Field(
        None, ge=1, le=100_000_000, description="Steps of offline RL. By default, the recipe's."
    )
    bc_steps: int | None = Field(
        None, ge=1, le=10_000_000, description="Steps of behavioural cloning. By default, the recipe's."
    )
