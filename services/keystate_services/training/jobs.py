"""A training run's jobs: a trial for each pair of penalties, the fit on all pairs, and its assessment."""

from dataclasses import replace

import numpy as np

from keystate.core import recipes
from keystate.core.devices import best_compute
from keystate.core.fitting import fit
from keystate.core.pairs import Pairs, split_pairs
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import Scorer, predict
from keystate.errors import NotPossible
from keystate.specs.jobs import AssessModel, FitModel, TryPenalties
from keystate.specs.options import FitOptions
from keystate.specs.results import FitInfo, ModelInfo, Trial, TrialInfo
from keystate.storage.models import add_scorer, read_scorer
from keystate.storage.preferences import read_preferences
from keystate_services.runtime.workspace import Workspace
from keystate_services.training.assessment import best_trial, held_out_loss, unseen_accuracy

HELD_OUT_SHARE = 0.1


class _Learner:
    """Fits models of one spec to some of one set of preferences."""

    def __init__(self, spec: FitOptions, work: Workspace) -> None:
        self._spec, self._progress = spec, work.progress
        self.preferences = read_preferences(work.artifacts, work.inputs["preferences"])
        rows, self.segments = self.preferences.segments.compacted()
        self.states = self.preferences.dataset.read("states", rows)
        self.compute = best_compute(allow_bfloat16=spec.recipe != "published")

    def _ranked_by_episode(self, pairs: Pairs) -> Pairs:
        """T-REX's labels. Segments of one episode, or of two with equal returns, have no rank."""
        dataset = self.preferences.dataset
        episodes, _ = dataset.locate(self.preferences.segments.starts)
        ranked = pairs.relabelled(dataset.returns(dataset.episodes)[episodes])
        if ranked.tied.all():
            raise NotPossible(
                "No pair compares episodes with different returns, as T-REX needs. Use --method bt."
            )
        return ranked[~ranked.tied]

    def fit(self, pairs: Pairs, lambdas: tuple[float, float]) -> RewardModel:
        spec, schedule = self._spec, recipes.SCHEDULES[self._spec.recipe]
        return fit(
            self.states,
            self.segments,
            self._ranked_by_episode(pairs) if spec.method == "trex" else pairs,
            architecture=recipes.architecture(spec.method, spec.recipe, self.states.shape[1]),
            schedule=replace(schedule, steps=spec.steps or schedule.steps),
            lambdas=lambdas,
            seed=spec.seed,
            compute=self.compute,
            progress=self._progress,
        )


def _trials(work: Workspace) -> list[Trial]:
    return [work.artifacts.info(digest, TrialInfo).trial for digest in work.numbered("trial")]


def try_penalties(spec: TryPenalties, work: Workspace) -> str:
    assert spec.lambda1 is not None
    assert spec.lambda2 is not None
    learner = _Learner(spec, work)
    training, held_out = split_pairs(
        learner.preferences.pairs, HELD_OUT_SHARE, np.random.default_rng(spec.seed)
    )
    trial = Trial(lambda1=spec.lambda1, lambda2=spec.lambda2, held_out_pairs=len(held_out))
    if len(held_out):
        rewards, _ = predict(learner.fit(training, (spec.lambda1, spec.lambda2)), learner.states)
        returns = learner.segments.totals(rewards)
        if np.isfinite(returns).all():
            measures = {"loss": held_out_loss(returns, held_out), "accuracy": held_out.accuracy(returns)}
            trial = trial.model_copy(update=measures)
    with work.artifacts.draft() as draft:
        return draft.commit(TrialInfo(trial=trial), learner.compute.describe())


def fit_model(spec: FitModel, work: Workspace) -> str:
    chosen = FitInfo.taken_from(best_trial(trials) if (trials := _trials(work)) else spec)
    learner = _Learner(spec, work)
    model = learner.fit(learner.preferences.pairs, (chosen.lambda1, chosen.lambda2))
    scorer = Scorer.calibrated(model, learner.states)
    if not np.isfinite([scorer.median_reward, *scorer.importance_quantiles]).all():
        raise NotPossible(
            "Training diverged. Scale the states down, or use the fast recipe, which does so itself."
        )
    with work.artifacts.draft() as draft:
        add_scorer(draft, scorer)
        return draft.commit(chosen, learner.compute.describe())


def assess_model(spec: AssessModel, work: Workspace) -> str:
    preferences = read_preferences(work.artifacts, work.inputs["preferences"])
    trials, dataset = _trials(work), preferences.dataset.info
    best = best_trial(trials)
    model = read_scorer(work.artifacts, work.inputs["fit"], FitInfo).model
    unseen_episodes, accuracy = unseen_accuracy(model, preferences)
    info = ModelInfo.taken_from(
        spec,
        preferences=work.inputs["preferences"],
        dataset=dataset.digest,
        state_shape=dataset.state_shape,
        features=dataset.features,
        lambda1=best.lambda1,
        lambda2=best.lambda2,
        held_out_pairs=best.held_out_pairs,
        held_out_accuracy=best.accuracy,
        unseen_episodes=unseen_episodes,
        unseen_accuracy=accuracy,
        search=trials,
    )
    fitted = work.artifacts.manifest(work.inputs["fit"], FitInfo)
    with work.artifacts.draft() as draft:
        draft.add_stored(fitted.blobs)
        return draft.commit(info, fitted.made_with)
