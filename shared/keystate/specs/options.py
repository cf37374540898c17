"""The options of each command. Flags, defaults, validation and docs/reference.md all derive from these."""

from itertools import product
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from keystate import limits
from keystate.specs.base import EnvironmentId, Seed, Spec

Method = Literal["importance", "paper", "bt", "trex"]
Recipe = Literal["fast", "published"]
Ranking = Literal["importance", "reward", "random", "untrained"]
RANKINGS: tuple[Ranking, ...] = get_args(Ranking)
RANKING_TITLES: dict[str, str] = dict(
    zip(RANKINGS, ("Importance", "|Reward|", "Random", "Untrained network"), strict=True)
)
WEIGHTED_METHODS = ("importance", "paper")
# Where the reward is dense any penalty costs accuracy, so the fast grid reaches down to almost none.
PENALTY_GRIDS = {"fast": (0.0001, 0.001, 0.01), "published": (0.001, 0.01, 0.1)}

Penalty = Annotated[float, Field(ge=0, le=1000)]
# Put in order, so that the same study is the same job however it was typed.
Fractions = Annotated[
    tuple[Annotated[float, Field(gt=0, lt=1)], ...],
    Field(min_length=1, max_length=20),
    AfterValidator(lambda given: tuple(sorted(set(given)))),
]
Rankings = Annotated[
    tuple[Ranking, ...],
    Field(min_length=1),
    AfterValidator(lambda given: tuple(ranking for ranking in RANKINGS if ranking in given)),
]


class ImportOptions(Spec):
    env: EnvironmentId | None = Field(
        None,
        description="The Gymnasium environment, or D4RL task, that the data came from. "
        "By default, the one in the dataset's metadata or in a D4RL file's name.",
    )
    episode_steps: int | None = Field(
        None,
        ge=1,
        le=limits.DATASET_STEPS,
        description="The step limit at which episodes end in a file with no `timeouts`. "
        "By default, the environment's.",
    )


class GenerateOptions(Spec):
    queries: int = Field(5000, ge=1, le=1_000_000, description="Distinct pairs of segments to label.")
    labels_per_pair: int = Field(3, ge=1, le=5, description="Independent labels for each pair.")
    episodes: int = Field(250, ge=1, le=1_000_000, description="The most episodes to draw segments from.")
    segments: int = Field(
        750, ge=2, le=1_000_000, description="Segments to draw pairs from; more if the queries need it."
    )
    length: int | None = Field(
        None,
        ge=1,
        le=limits.SEGMENT_STEPS,
        description="Steps in a segment. By default 60, or half the median episode if that is 60 or less.",
    )
    seed: Seed = Field(0, description="Seeds the segments, the pairs and the labels.")


class FitOptions(Spec):
    method: Method = Field(
        "importance",
        description="`importance` is keystate's form of the paper's model, and `paper` the published one. "
        "`bt` and `trex` are the paper's baselines.",
    )
    recipe: Recipe = Field("fast", description="`published` uses the paper's networks, schedule and λ grid.")
    steps: int | None = Field(
        None, ge=1, le=10_000_000, description="Optimiser steps in each fit. By default, the recipe's."
    )
    lambda1: Penalty | None = Field(
        None, description="Strength of the sparsity penalty. By default, searched."
    )
    lambda2: Penalty | None = Field(
        None, description="Strength of the smoothness penalty. By default, searched."
    )
    seed: Seed = Field(0, description="Seeds the network, the batches and the held-out pairs.")

    @model_validator(mode="after")
    def _penalties_need_weights(self) -> Self:
        if self.method not in WEIGHTED_METHODS and (self.lambda1 or self.lambda2):
            raise ValueError(f"The method {self.method} has no penalties: leave out lambda1 and lambda2.")
        return self

    def penalty_candidates(self) -> list[tuple[float, float]]:
        """The pairs of λ to try, the weakest first."""
        grid = PENALTY_GRIDS[self.recipe] if self.method in WEIGHTED_METHODS else (0.0,)
        first, second = (grid if given is None else (given,) for given in (self.lambda1, self.lambda2))
        return list(product(first, second))


class CloneOptions(Spec):
    fractions: Fractions = Field((0.1, 0.2, 0.3, 0.4), description="Shares of the states to remove.")
    rankings: Rankings = Field(RANKINGS, description="Orders in which to remove them.")
    bc_steps: int = Field(4000, ge=1, le=10_000_000, description="Optimiser steps of behavioural cloning.")
    env: EnvironmentId | None = Field(
        None, description="The Gymnasium environment to test in. By default, the dataset's."
    )

    def arms(self) -> list[tuple[Ranking, float]]:
        return list(product(self.rankings, self.fractions))


class PerturbOptions(CloneOptions):
    episodes: int = Field(10, ge=1, le=100, description="Test episodes for each policy.")
    seeds: int = Field(5, ge=1, le=1000, description="Independent repeats of the study.")
