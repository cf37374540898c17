"""The client's keyword arguments. `make generate` writes this file from the specs."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class Import(TypedDict, total=False):
    env: str | None
    episode_steps: int | None
    observations: Sequence[str]


class Record(TypedDict, total=False):
    episodes: int
    seed: int


class Play(TypedDict, total=False):
    episodes: int
    episode_steps: int | None
    noise: float
    raw: bool
    seed: int


class Generate(TypedDict, total=False):
    queries: int
    labels_per_pair: int
    episodes: int
    sampling: Literal["varied", "paper", "active"]
    segments: int | None
    teacher: Literal["stochastic", "oracle", "mistake", "myopic", "skip", "equal"]
    length: int | None
    seed: int


class ImportLabels(TypedDict, total=False):
    first_wins: int | None
    length: int | None
    drop_crossing: bool


class Select(TypedDict, total=False):
    count: int
    length: int | None
    episodes: int
    actions: bool
    seed: int
    earlier: str | None


class Export(TypedDict, total=False):
    rewards: Literal["learned", "original"]
    ending: Literal["bad", "good"]
    keep_top: float | None
    drop_top: float | None
    best_episodes: float | None


class Train(TypedDict, total=False):
    method: Literal["importance", "paper", "bt", "trex"]
    recipe: Literal["fast", "published"]
    actions: bool
    steps: int | None
    mask: Sequence[str]
    seed: int
    members: int | None
    lambda1: float | None
    lambda2: float | None
    decay: float | None


class Perturb(TypedDict, total=False):
    fractions: Sequence[float]
    rankings: Sequence[Literal["importance", "reward", "random", "untrained"]]
    bc_steps: int
    env: str | None
    episodes: int
    episode_steps: int | None
    seeds: int
    dataset: str | None


class Explain(TypedDict, total=False):
    moments: int
    env: str | None
    dataset: str | None


class Evaluate(TypedDict, total=False):
    algo: Literal["brac", "iql", "qrdqn"] | None
    recipe: Literal["fast", "published"]
    steps: int | None
    ending: Literal["bad", "good"]
    env: str | None
    episodes: int
    episode_steps: int | None
    checkpoints: int | None
    checks: int | None
    stack: int
    seeds: int
    dataset: str | None


class Reproduce(TypedDict, total=False):
    episodes: int
    episode_steps: int | None
    checkpoints: int | None
    checks: int | None
    stack: int
    recipe: Literal["fast", "published"]
    seeds: int
    queries: int
    fit_steps: int | None
    steps: int | None
    bc_steps: int | None


class Collect(TypedDict, total=False):
    keep_minutes: int
    dry_run: bool
