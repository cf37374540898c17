"""One set of preferences, ready to have models fitted to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keystate.atari import boxes_of
from keystate.core import recipes
from keystate.core.architecture import Architecture
from keystate.core.devices import best_compute
from keystate.core.fitting import Member, Schedule, fit
from keystate.core.inputs import discrete_choices
from keystate.core.pairs import Pairs
from keystate.core.reward_model import RewardModel
from keystate.errors import NotPossible
from keystate.specs.options import LearnOptions
from keystate.storage.preferences import read_preferences
from keystate_services.runtime.workspace import Workspace


class Learner:
    """`inputs` holds the steps that any segment covers, and `segments` are ranges of it."""

    def __init__(self, spec: LearnOptions, work: Workspace) -> None:
        self._spec, self._progress = spec, work.progress
        self.preferences = read_preferences(work.artifacts, work.inputs["preferences"])
        self._rows, self.segments = self.preferences.steps()
        self.inputs = self.preferences.dataset.table(self._rows, actions=spec.actions)
        self.compute = best_compute(allow_bfloat16=spec.recipe != "published")

    def _ranked_by_episode(self, pairs: Pairs) -> Pairs:
        """T-REX's labels. Segments of one episode, or of two with equal returns, have no rank."""
        dataset, segments = self.preferences.dataset, self.preferences.segments
        # One that crosses an episode's end goes with the episode of its middle step.
        episodes, _ = dataset.locate(segments.starts + segments.lengths // 2)
        ranked = pairs.relabelled(dataset.returns(dataset.episodes)[episodes])
        if ranked.tied.all():
            raise NotPossible(
                "No pair compares episodes with different returns, as T-REX needs. Use --method bt."
            )
        return ranked[~ranked.tied]

    def member_seeds(self, count: int) -> list[int]:
        """Unrelated to those of any other seed, so that two fits share no member."""
        seeds: list[int] = np.random.SeedSequence(self._spec.seed).generate_state(count).tolist()
        return seeds

    def _design(self, pairs: int, *, brief: bool) -> tuple[Architecture, Schedule]:
        spec, dataset = self._spec, self.preferences.dataset
        choices = discrete_choices(dataset.read("actions", self._rows)) if spec.actions else ()
        architecture = recipes.architecture(spec.method, spec.recipe, self.inputs.shape[1], choices)
        if not dataset.has_images:
            return architecture, recipes.schedule(spec.recipe, pairs, brief=brief)
        return (
            recipes.with_vision(architecture, spec.recipe, boxes_of(spec.mask)),
            recipes.screen_schedule(spec.recipe, pairs, int(self.segments.lengths.max())),
        )

    def fit(self, pairs: Pairs, members: Sequence[Member], *, brief: bool = False) -> RewardModel:
        spec, (architecture, schedule) = self._spec, self._design(len(pairs), brief=brief)
        return fit(
            self.inputs,
            self.segments,
            self._ranked_by_episode(pairs) if spec.method == "trex" else pairs,
            architecture=architecture,
            schedule=replace(schedule, steps=spec.steps or schedule.steps),
            members=members,
            compute=self.compute,
            progress=self._progress,
        )
