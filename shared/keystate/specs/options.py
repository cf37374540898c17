"""The options of each command. Flags, defaults, validation and docs/reference.md all derive from these."""

from collections.abc import Iterable
from itertools import product
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from keystate import atari, limits
from keystate.core.screens import visible
from keystate.errors import InvalidInput
from keystate.specs.base import EnvironmentId, Seed, Spec

Method = Literal["importance", "paper", "bt", "trex"]
Recipe = Literal["fast", "published"]
Ranking = Literal["importance", "reward", "random", "untrained"]
RANKINGS: tuple[Ranking, ...] = get_args(Ranking)
RANKING_TITLES: dict[str, str] = dict(
    zip(RANKINGS, ("Importance", "|Reward|", "Random", "Untrained network"), strict=True)
)
WEIGHTED_METHODS = ("importance", "paper")
Teacher = Literal["stochastic", "oracle", "mistake", "myopic", "skip", "equal"]
PAPER_SEGMENTS = 750
ENSEMBLE, IMAGE_ENSEMBLE, IMAGE_DECAY = 4, 2, 0.1

Penalty = Annotated[float, Field(ge=0, le=1000)]
Share = Annotated[float, Field(gt=0, lt=1)]
# Put in order, so that the same study is the same job however it was typed.
Fractions = Annotated[
    tuple[Share, ...],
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
    observations: tuple[Annotated[str, Field(min_length=1, max_length=200)], ...] = Field(
        (),
        max_length=100,
        description="The parts of a nested observation that make the state: some vectors, or one camera. "
        "By default, all but text and cameras.",
    )


class LabelOptions(Spec):
    first_wins: int | None = Field(
        None,
        ge=0,
        le=1,
        description="For a sheet with numbers as winners: the one that means that segment a wins. It is 0 in "
        "Preference Transformer, Uni-RLHF, B-Pref and IPL, and 1 in imitation and the paper.",
    )
    length: int | None = Field(
        None,
        ge=1,
        le=limits.SEGMENT_STEPS,
        description="Steps in a segment, where the files do not say. For Preference Transformer's, 100.",
    )
    drop_crossing: bool = Field(
        False, description="Leave out published pairs with a segment that crosses an episode's end."
    )


class ExportOptions(Spec):
    rewards: Literal["learned", "original"] = Field(
        "learned", description="With a model, whether its reward takes the place of the dataset's."
    )
    ending: Literal["bad", "good"] = Field(
        "bad",
        description="Whether an early end is a failure, as a fall is, or a goal. Labels leave the learned "
        "reward's offset free, and this sets it.",
    )
    keep_top: Share | None = Field(None, description="Keep only this share of steps, the most important.")
    drop_top: Share | None = Field(None, description="Leave out this share of steps, the most important.")
    best_episodes: Share | None = Field(
        None, description="Keep only this share of episodes, those with the highest exported return."
    )

    @model_validator(mode="after")
    def _keeps_or_drops(self) -> Self:
        if self.keep_top and self.drop_top:
            raise ValueError("Give keep_top or drop_top, not both.")
        return self


class GenerateOptions(Spec):
    queries: int = Field(5000, ge=1, le=1_000_000, description="Distinct pairs of segments to label.")
    labels_per_pair: int = Field(3, ge=1, le=5, description="Independent labels for each pair.")
    episodes: int = Field(250, ge=1, le=1_000_000, description="The most episodes to draw segments from.")
    sampling: Literal["varied", "paper", "active"] = Field(
        "varied",
        description="`varied` draws from many segments, and pairs half with a shifted copy of themselves. "
        "`paper` pairs few segments at random, as published. `active` asks in rounds, for the pairs that a "
        "model of the labels so far would learn most from.",
    )
    segments: int | None = Field(
        None,
        ge=2,
        le=4_000_000,
        description="Segments to draw pairs from; more if the queries need it. "
        f"By default four for each query, or {PAPER_SEGMENTS} with the paper's sampling.",
    )
    teacher: Teacher = Field(
        "stochastic",
        description="Which of B-Pref's teachers gives the labels. `stochastic` is the paper's Bradley-Terry.",
    )
    length: int | None = Field(
        None,
        ge=1,
        le=limits.SEGMENT_STEPS,
        description="Steps in a segment. By default 60, or half the median episode if that is 60 or less.",
    )
    seed: Seed = Field(0, description="Seeds the segments, the pairs and the labels.")

    @model_validator(mode="after")
    def _suit_the_sampling(self) -> Self:
        if self.sampling == "active" and self.segments:
            raise ValueError("Active sampling draws new segments in every round: leave out segments.")
        if self.sampling == "active" and self.queries > limits.ACTIVE_QUERIES:
            raise ValueError(f"Active sampling asks at most {limits.ACTIVE_QUERIES:,} queries: lower them.")
        return self


class SelectOptions(Spec):
    count: int = Field(20, ge=1, le=limits.QUERIES_AT_ONCE, description="Pairs to choose.")
    length: int | None = Field(
        None, ge=1, le=limits.SEGMENT_STEPS, description="Steps in a segment. By default, as in the labels."
    )
    episodes: int = Field(
        limits.DATASET_STEPS, ge=1, le=limits.DATASET_STEPS, description="The most episodes to draw from."
    )
    actions: bool = Field(False, description="Let the reward depend on the action as well as the state.")
    seed: Seed = Field(0, description="Seeds the episodes, the fit and the candidates.")


def next_round(labels: int) -> int:
    """How many more labels are worth a new fit."""
    return min(max(10, labels // 10), limits.QUERIES_AT_ONCE)


class Penalties(Spec):
    lambda1: float = 0.0
    lambda2: float = 0.0
    decay: float = 0.0


def _grid(method: Method, recipe: Recipe) -> Iterable[tuple[float, float, float]]:
    """λ₁, λ₂ and decay, the simplest model first."""
    if recipe == "published":
        return product((0.001, 0.01, 0.1), (0.001, 0.01, 0.1), (0.0,))
    if method == "paper":
        return [(*lambdas, d) for d in (0.6, 0.03) for lambdas in product((1e-4, 1e-3, 1e-2), (1e-4, 1e-2))]
    # A dense reward wants strong decay and no sparsity, and one with sharp edges the opposite.
    return [
        (0, 0, 0.6),
        (0, 0.003, 0.6),
        (0.001, 0, 0.15),
        (0, 0, 0.03),
        (0.003, 0, 0.03),
        (0.003, 0.003, 0.03),
    ]


class LearnOptions(Spec):
    method: Method = Field(
        "importance",
        description="`importance` is keystate's form of the paper's model, and `paper` the published one. "
        "`bt` and `trex` are the paper's baselines.",
    )
    recipe: Recipe = Field("fast", description="`published` uses the paper's networks, schedule and λ grid.")
    actions: bool = Field(False, description="Let the reward depend on the action as well as the state.")
    steps: int | None = Field(
        None, ge=1, le=10_000_000, description="Optimiser steps in each fit. By default, the recipe's."
    )
    mask: Annotated[tuple[str, ...], Field(max_length=32), AfterValidator(atari.tidy_mask)] = Field(
        (),
        description="Boxes to hide from a model of images, such as a game's score: each as rows,columns "
        "of the 84×84 screen, like 70:77,10:37. By default, the score in the paper's nine games. "
        "`none` hides nothing.",
    )
    seed: Seed = Field(0, description="Seeds the networks, the batches and the held-out pairs.")


class FitOptions(LearnOptions):
    members: int | None = Field(
        None,
        ge=1,
        le=32,
        description=f"Networks in the ensemble. By default {ENSEMBLE}, {IMAGE_ENSEMBLE} for images, "
        "or 1 for what is as published.",
    )
    lambda1: Penalty | None = Field(
        None, description="Strength of the sparsity penalty. By default searched, or for images the game's."
    )
    lambda2: Penalty | None = Field(
        None, description="Strength of the smoothness penalty. By default searched, or for images the game's."
    )
    decay: float | None = Field(
        None,
        ge=0,
        le=10,
        description="Weight decay, which keeps the networks simple. By default searched, except for images.",
    )

    @model_validator(mode="after")
    def _suit_the_method(self) -> Self:
        if self.method not in WEIGHTED_METHODS and (self.lambda1 or self.lambda2):
            raise ValueError(f"The method {self.method} has no penalties: leave out lambda1 and lambda2.")
        if self.method == "paper" and (self.members or 1) > 1:
            raise ValueError("Published weights have no fixed sign or scale to average: leave out members.")
        return self

    def ensemble_size(self, usual: int = ENSEMBLE) -> int:
        return self.members or (1 if self.method == "paper" or self.recipe == "published" else usual)

    def suited_to(self, *, frames: bool, env_id: str | None) -> Self:
        """With what images leave open filled in, so that there is nothing to search."""
        if not frames:
            if atari.boxes_of(self.mask):
                raise InvalidInput("The dataset's states are not images. Leave out --mask.")
            return self
        game = atari.game_of(env_id) or atari.OTHER_GAME
        if not visible(atari.boxes_of(mask := self.mask or game.mask)).any():
            raise InvalidInput("The mask hides the whole screen. Give smaller boxes.")
        weighted = self.method in WEIGHTED_METHODS
        defaults = {
            "lambda1": game.lambda1 * weighted,
            "lambda2": game.lambda2 * weighted,
            "decay": IMAGE_DECAY * (self.recipe == "fast"),
            "members": self.ensemble_size(IMAGE_ENSEMBLE),
        }
        return self.model_copy(update=defaults | self.model_dump(exclude_none=True) | {"mask": mask})

    def may_be_brief(self) -> bool:
        """Only a fit that is for the reward alone. The ranking of states goes on settling for longer."""
        return self.method not in WEIGHTED_METHODS and self.steps is None and len(self.candidates()) > 1

    def candidates(self) -> list[Penalties]:
        """What the search tries."""
        given = self.model_dump(include=set(Penalties.model_fields), exclude_none=True)
        if self.method not in WEIGHTED_METHODS:
            given |= {"lambda1": 0, "lambda2": 0}
        grid = (
            dict(zip(Penalties.model_fields, each, strict=True)) for each in _grid(self.method, self.recipe)
        )
        return list(dict.fromkeys(Penalties(**(each | given)) for each in grid))


class ExplainOptions(Spec):
    moments: int = Field(12, ge=1, le=50, description="Top moments to show.")
    env: EnvironmentId | None = Field(
        None, description="The Gymnasium environment to draw frames with. By default, the dataset's."
    )


class CloneOptions(Spec):
    fractions: Fractions = Field((0.1, 0.2, 0.3, 0.4), description="Shares of the states to remove.")
    rankings: Rankings = Field(RANKINGS, description="Orders in which to remove them.")
    bc_steps: int = Field(4000, ge=1, le=10_000_000, description="Optimiser steps of behavioural cloning.")
    env: EnvironmentId | None = Field(
        None, description="The Gymnasium environment to test in. By default, the dataset's."
    )

    def arms(self) -> list[tuple[Ranking, float]]:
        return list(product(self.rankings, self.fractions))


class RollOutOptions(Spec):
    episodes: int = Field(10, ge=1, le=100, description="Test episodes for each policy.")
    episode_steps: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="The most steps in a test episode. By default, the environment's.",
    )


class PerturbOptions(RollOutOptions, CloneOptions):
    seeds: int = Field(5, ge=1, le=1000, description="Independent repeats of the study.")


class RecordOptions(Spec):
    episodes: int = Field(100, ge=1, le=100_000, description="Episodes to record.")
    episode_steps: int | None = Field(
        None, ge=1, le=1_000_000, description="The most steps in an episode. By default, the environment's."
    )
    noise: float = Field(
        0.1,
        ge=0,
        le=1,
        description="With a policy: the share of its discrete actions that are random, or the deviation of "
        "the noise on its continuous ones, as a share of half their range.",
    )
    raw: bool = Field(False, description="Keep an Atari game's 210×160 RGB frames, not 84×84 grey ones.")
    seed: Seed = Field(0, description="Seeds the episodes and the random actions.")
