"""The jobs that try penalties on held-out pairs, and fit the ensemble on all pairs with the best."""

from collections.abc import Sequence

import numpy as np
import torch

from keystate.core.fitting import Member
from keystate.core.losses import cross_entropy
from keystate.core.pairs import Pairs, split_pairs
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import Scorer
from keystate.core.selection import choose, looks_smooth
from keystate.errors import NotPossible
from keystate.specs.jobs import FitModel, TryPenalties
from keystate.specs.options import Penalties
from keystate.specs.results import FitInfo, Trial, TrialInfo
from keystate.storage.models import add_scorer
from keystate.storage.preferences import Preferences
from keystate_services.runtime.workspace import Workspace
from keystate_services.training.learner import Learner

# The fast recipe holds out more, since its choice turns on whether a difference is significant.
HELD_OUT_SHARES = {"fast": 0.2, "published": 0.1}


def _losses(model: RewardModel, returns: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Each member's loss on each pair, scaled so that its mean over pairs is that over labels."""
    logits = torch.from_numpy(returns[:, pairs.first] - returns[:, pairs.second])
    with torch.no_grad():
        terms = cross_entropy(logits, torch.from_numpy(pairs.preference), model.cpu().slip())
    losses: np.ndarray = terms.numpy() * pairs.labels / pairs.labels.mean()
    return losses


def _try(
    learner: Learner, candidates: Sequence[Penalties], training: Pairs, held_out: Pairs, *, brief: bool
) -> tuple[list[Trial], np.ndarray]:
    trials = [Trial.taken_from(each, held_out_pairs=len(held_out), brief=brief) for each in candidates]
    if not len(held_out):
        return trials, np.empty((len(trials), 0))
    # One seed for all, so that trials differ by their penalties and not by luck.
    (seed,) = learner.member_seeds(1)
    model = learner.fit(training, [Member(seed, **dict(each)) for each in candidates], brief=brief)
    returns = np.stack([learner.segments.totals(each) for each in model.frozen()(learner.inputs)[0]])
    losses = _losses(model, returns, held_out)
    for index in np.flatnonzero(np.isfinite(losses).all(axis=1)):
        measures = {"loss": float(losses[index].mean()), "accuracy": held_out.accuracy(returns[index])}
        trials[index] = trials[index].model_copy(update=measures)
    return trials, losses


def _search(
    spec: TryPenalties, learner: Learner, training: Pairs, held_out: Pairs
) -> tuple[list[Trial], np.ndarray]:
    if spec.briefly_first:
        trials, losses = _try(
            learner, [spec.candidates[0], spec.candidates[-1]], training, held_out, brief=True
        )
        if looks_smooth(losses[0], losses[1], trials[0].accuracy):
            return trials, losses
    return _try(learner, spec.candidates, training, held_out, brief=False)


def _split(spec: TryPenalties, preferences: Preferences) -> tuple[Pairs, Pairs]:
    """Pairs that a model chose are close calls, on which a good one would seem to know nothing."""
    if preferences.active and not (tests := preferences.are_tests()).all():
        return preferences.pairs[~tests], preferences.pairs[tests]
    return split_pairs(preferences.pairs, HELD_OUT_SHARES[spec.recipe], np.random.default_rng(spec.seed))


def try_penalties(spec: TryPenalties, work: Workspace) -> str:
    learner = Learner(spec, work)
    training, held_out = _split(spec, learner.preferences)
    trials, losses = _search(spec, learner, training, held_out)
    with work.artifacts.draft() as draft:
        draft.add_array("losses", losses)
        info = TrialInfo(trials=tuple(trials), untied_pairs=int((~held_out.tied).sum()))
        return draft.commit(info, learner.compute.describe())


def searched(work: Workspace) -> tuple[list[Trial], Trial]:
    """All the trials among a job's inputs, and the best."""
    digests = work.numbered("trial")
    trials = [trial for digest in digests for trial in work.artifacts.info(digest, TrialInfo).trials]
    losses = np.concatenate([work.artifacts.arrays(digest, TrialInfo)["losses"] for digest in digests])
    return trials, trials[choose(losses, np.array([trial.decay for trial in trials]))]


def fit_model(spec: FitModel, work: Workspace) -> str:
    chosen = spec.penalties or searched(work)[1]
    if isinstance(chosen, Trial) and chosen.brief:
        return work.inputs["brief"]
    penalties = Penalties.taken_from(chosen)
    learner = Learner(spec, work)
    members = [Member(seed, **dict(penalties)) for seed in learner.member_seeds(spec.members)]
    scorer = Scorer.calibrated(
        learner.fit(learner.preferences.pairs, members, brief=spec.brief).frozen(), learner.inputs
    )
    if not np.isfinite(scorer.importance_quantiles).all() or not np.isfinite(scorer.offsets).all():
        raise NotPossible(
            "Training diverged. Scale the states down, or use the fast recipe, which does so itself."
        )
    with work.artifacts.draft() as draft:
        add_scorer(draft, scorer)
        return draft.commit(FitInfo(), learner.compute.describe())
