"""The job that says how far a fitted model can be believed, judging by what it was not fitted to."""

from itertools import combinations

import numpy as np
from scipy.special import bdtrc

from keystate.core.pairs import order_accuracy
from keystate.core.ranking import top_overlap
from keystate.core.scorer import Scorer
from keystate.core.segments import Segments
from keystate.specs.jobs import AssessModel
from keystate.specs.results import FitInfo, ModelInfo, TrialInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate.storage.preferences import read_preferences
from keystate_services.runtime.workspace import Workspace
from keystate_services.training.search import searched

TEST_SEGMENTS = 750
# Strict, because the search picked the trial by these same pairs.
CHANCE_LEVEL = 0.001


def beats_chance(accuracy: float | None, pairs: int, chance: float = 0.5) -> bool:
    """Whether guesses that are right by `chance` would do as well no more than one time in a thousand."""
    return accuracy is not None and bool(bdtrc(round(accuracy * pairs) - 1, pairs, chance) <= CHANCE_LEVEL)


def agreement(member_weights: np.ndarray) -> float | None:
    overlaps = [top_overlap(*pair) for pair in combinations(np.abs(member_weights), 2)]
    return float(np.mean(overlaps)) if overlaps else None


def true_accuracy(scorer: Scorer, dataset: Dataset, segments: Segments, *, actions: bool) -> float | None:
    """How often the model orders two of the segments as the dataset's own rewards do."""
    rows, compacted = segments.compacted()
    rewards, _ = scorer.ensemble(dataset.table(rows, actions=actions))
    return order_accuracy(compacted.totals(rewards.mean(axis=0)), dataset.returns(segments))


def assess_model(spec: AssessModel, work: Workspace) -> str:
    preferences = read_preferences(work.artifacts, work.inputs["preferences"])
    scorer = read_scorer(work.artifacts, work.inputs["fit"], FitInfo)
    dataset, (trials, best) = preferences.dataset, searched(work)
    untied = work.artifacts.info(work.inputs["trial/0"], TrialInfo).untied_pairs
    # The same test for every seed and method, so that models can be compared.
    rng, unseen = np.random.default_rng(0), preferences.unseen_episodes()
    # Segments of a single episode would say little about others.
    tested = (unseen if len(unseen) > 1 else dataset.episodes).sample(TEST_SEGMENTS, preferences.length, rng)
    has_truth = len(unseen) > 1 and dataset.info.mean_return is not None
    info = ModelInfo.taken_from(
        spec,
        **best.model_dump(include={"lambda1", "lambda2", "decay", "held_out_pairs"}),
        preferences=work.inputs["preferences"],
        dataset=dataset.info.digest,
        state_shape=dataset.info.state_shape,
        features=dataset.info.features,
        action_shape=dataset.info.action_shape if spec.actions else (),
        members=scorer.ensemble.members,
        held_out_accuracy=best.accuracy,
        length_accuracy=(by_length := preferences.length_accuracy()),
        # A constant reward is enough to tell which segment is longer.
        learned_nothing=not beats_chance(best.accuracy, untied, by_length or 0.5),
        agreement=agreement(
            scorer.member_weights(dataset.table(tested.compacted()[0], actions=spec.actions))
        ),
        unseen_episodes=len(unseen),
        unseen_accuracy=true_accuracy(scorer, dataset, tested, actions=spec.actions) if has_truth else None,
        search=trials,
    )
    fitted = work.artifacts.manifest(work.inputs["fit"], FitInfo)
    with work.artifacts.draft() as draft:
        draft.add_stored(fitted.blobs)
        return draft.commit(info, fitted.made_with)
