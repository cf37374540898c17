"""The model behind the page's results and its blind check, and its importance along each episode."""

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np

from keystate import wording
from keystate.client.aio import AsyncClient
from keystate.core.ranking import MOMENT_GAP, top_moments
from keystate.core.segments import Segments
from keystate.errors import InvalidInput, KeystateError, NotPossible
from keystate.specs.requests import ScoreDataset
from keystate.specs.results import ModelInfo, ScoresInfo
from keystate.specs.surveys import MODEL_SUFFIX, PageOptions, SurveyInfo

# A longer episode is shown in parts.
PART_STEPS = 2000
MOMENTS = 8


@dataclass(frozen=True)
class Scored:
    """A `weight`'s size is the importance, and its sign says whether the state is good."""

    model: ModelInfo
    labels: int | None
    weight: np.ndarray
    episodes: Segments

    def _moments(self, rows: slice, lengths: np.ndarray) -> list[dict[str, Any]]:
        found = (rows.start or 0) + top_moments(
            np.abs(self.weight[rows]), lengths, count=MOMENTS, gap=MOMENT_GAP
        )
        episodes = np.searchsorted(self.episodes.starts, found, side="right") - 1
        return [
            {
                "episode": int(episode),
                "step": int(row - self.episodes.starts[episode]),
                "weight": float(self.weight[row]),
            }
            for episode, row in zip(episodes, found, strict=True)
        ]

    def overview(self) -> dict[str, Any]:
        return {
            "digest": self.model.digest,
            "name": self.model.name,
            "labels": self.labels,
            "warning": wording.learned_nothing(self.model) if self.model.learned_nothing else None,
            "moments": self._moments(slice(None), self.episodes.lengths),
        }

    def episode(self, number: int, step: int) -> dict[str, Any]:
        """The part of it that holds `step`."""
        if number >= len(self.episodes) or step >= self.episodes.lengths[number]:
            raise InvalidInput(
                f"There is no such episode or step. The episodes are 0 to {len(self.episodes) - 1}."
            )
        first, steps = int(self.episodes.starts[number]), int(self.episodes.lengths[number])
        length = min(PART_STEPS, steps - (start := step - step % PART_STEPS))
        return {
            "clip": {"episode": number, "start": start, "length": length},
            "steps": steps,
            "weights": self.weight[first + start :][:length].tolist(),
            "moments": self._moments(slice(first, first + steps), np.array([steps])),
        }


class Findings:
    """It changes only when someone asks, so that a blind check is of one model."""

    def __init__(self, client: AsyncClient, survey: SurveyInfo, options: PageOptions) -> None:
        self._client, self._survey, self._options = client, survey, options
        self._scored: Scored | None = None
        self._overview: dict[str, Any] | None = None
        self._error: str | None = None
        self.task: asyncio.Task[None] | None = None

    async def _model(self) -> tuple[ModelInfo, int | None]:
        if self._options.model:
            return await self._client.model(self._options.model), None
        labels = await self._client.preferences(self._survey.title)
        name = self._survey.title + MODEL_SUFFIX
        return await self._client.train(
            labels.digest, name=name, actions=self._options.actions
        ), labels.labels

    async def _update(self) -> None:
        client, dataset = self._client, self._survey.dataset
        try:
            model, labels = await self._model()
            stored = await client.result(
                await client.runs.complete(ScoreDataset(model=model.digest, dataset=dataset))
            )
            scores = await client.score_dataset(model.digest, dataset)
            assert isinstance(stored, ScoresInfo)
            lengths = np.asarray(scores.episode_lengths)
            await client.surveys.offer(self._survey.digest, stored)
            scored = Scored(model, labels, scores.weight, Segments(np.cumsum(lengths) - lengths, lengths))
            self._scored, self._overview = scored, await asyncio.to_thread(scored.overview)
        except KeystateError as error:
            self._error = str(error)

    def update(self) -> None:
        if not self.task or self.task.done():
            self._error, self.task = None, asyncio.create_task(self._update())

    def state(self) -> dict[str, Any]:
        return {
            "training": bool(self.task and not self.task.done()),
            "error": self._error,
            "model": self._overview,
        }

    def episode(self, number: int, step: int) -> dict[str, Any]:
        if not self._scored:
            raise NotPossible("There is no model yet. Answer some pairs, then open the results.")
        return self._scored.episode(number, step)
