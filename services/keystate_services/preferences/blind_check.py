"""The moments that people judge: a model's top ones, and as many at random."""

import numpy as np

from keystate.errors import InvalidInput
from keystate.specs.results import ScoresInfo, Span
from keystate.specs.surveys import Question, SurveyInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.scores import top_states

FEWEST_MOMENTS, MOST_MOMENTS, STEPS_FOR_A_MOMENT = 5, 50, 500


def deck(artifacts: Artifacts, survey: SurveyInfo, scores: str) -> dict[Question, bool]:
    """Whether each is a top one. Both kinds are framed alike, and every replica draws the same."""
    if artifacts.info(scores, ScoresInfo).dataset != survey.dataset:
        raise InvalidInput("These scores are of another dataset than the survey's. Score that one.")
    dataset, half = Dataset(artifacts, survey.dataset), (survey.length - 1) // 2
    count = np.clip(dataset.info.steps // STEPS_FOR_A_MOMENT, FEWEST_MOMENTS, MOST_MOMENTS)
    top = [(each.episode, each.step) for each in top_states(artifacts, scores, count)]
    rng = np.random.default_rng([int(survey.key, 16), int(scores.removeprefix("sha256:"), 16)])
    rows = rng.choice(dataset.info.steps, min(2 * len(top), dataset.info.steps), replace=False)
    drawn = zip(*(each.tolist() for each in dataset.locate(rows)), strict=True)
    questions = {}
    for episode, step in top + [each for each in drawn if each not in top][: len(top)]:
        start, stop = max(0, step - half), min(step + half + 1, dataset.episodes.lengths[episode])
        clip = Span(episode=episode, start=start, length=stop - start)
        questions[Question(clips=(clip,), step=step, scores=scores)] = (episode, step) in top
    return questions
