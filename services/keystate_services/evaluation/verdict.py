"""What a study shows: each ranking against each control, as intervals and in words."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import stdtrit

from keystate.core.ranking import standard_error
from keystate.specs.options import RANKINGS
from keystate.specs.results import Arm, Comparison, ModelInfo
from keystate.wording import estimate, learned_nothing, ranking_title

CONFIDENCE = 0.95
_PHRASES = {
    "importance": "importance",
    "reward": "the reward's magnitude",
    "random": "chance",
    "untrained": "an untrained network",
}
EXPERTS_ONLY = (
    "This test is valid only on an expert's data, which keystate cannot check: "
    "removing a weaker player's mistakes can raise the return."
)


def margin_of(differences: np.ndarray) -> float | None:
    """Half the width of Student's interval for their mean."""
    error = standard_error(differences)
    return None if error is None else float(stdtrit(len(differences) - 1, (1 + CONFIDENCE) / 2)) * error


def compare(ranking: str, control: str, arms: Sequence[Arm]) -> Comparison:
    """Student's interval over seeds. It is paired, since a seed's arms share their weights and test starts.

    Fractions are averaged first: they are not independent, and a test of each would find chance effects.
    """
    ours, theirs = (
        np.array([arm.returns for arm in arms if arm.ranking == name]) for name in (ranking, control)
    )
    differences = (theirs - ours).mean(axis=0)
    mean, margin = float(differences.mean()), margin_of(differences)
    found = Comparison(ranking=ranking, control=control, outcome="unclear", difference=mean)
    if margin is not None:
        outcome = "more" if mean > margin else "less" if mean < -margin else "unclear"
        found = found.model_copy(update={"outcome": outcome, "low": mean - margin, "high": mean + margin})
    return found.model_copy(update={"outcome": "identical"}) if np.array_equal(ours, theirs) else found


def comparisons(arms: Sequence[Arm]) -> list[Comparison]:
    """Importance and each of the user's own rankings, against every built-in ranking but itself."""
    tested = list(dict.fromkeys(arm.ranking for arm in arms))
    subjects = [name for name in tested if name == "importance" or name not in RANKINGS]
    controls = [name for name in RANKINGS if name in tested]
    return [
        compare(subject, control, arms) for subject in subjects for control in controls if subject != control
    ]


def _sentence(found: Comparison) -> str:
    subject = f"Removal by {_PHRASES.get(found.ranking, found.ranking)}"
    control = "random removal" if found.control == "random" else f"removal by {_PHRASES[found.control]}"
    if found.outcome == "identical":
        return f"{subject} hurts no more than {control}: every return is the same."
    claim = {"more": "hurts more", "less": "hurts less", "unclear": "is not shown to hurt more"}[
        found.outcome
    ]
    sign = -1 if found.difference < 0 else 1
    size = f"the return is {estimate(abs(found.difference), None)} {'higher' if sign < 0 else 'lower'}"
    if found.low is None or found.high is None:
        return f"{subject} {claim} than {control}: {size}, but one seed gives no confidence interval."
    low, high = (estimate(end, None) for end in sorted([sign * found.low, sign * found.high]))
    return f"{subject} {claim} than {control}: {size} ({CONFIDENCE:.0%} confidence interval {low} to {high})."


def _conclusion(ranking: str, found: Sequence[Comparison]) -> str:
    title = ranking_title(ranking)
    beaten = {each.control for each in found if each.outcome == "more"}
    if {"random", "untrained"} <= beaten:
        return f"{title} passes: its top states are needed more than those of either blind control."
    if "random" in beaten:
        return (
            f"{title} is not confirmed: it beats random removal, but taking out any region of states can do "
            "that. It would have to beat an untrained network too."
        )
    return (
        f"{title} is not confirmed: this study does not show that its top states are needed more than others."
    )


def verdict(found: Sequence[Comparison], model: ModelInfo) -> Iterator[str]:
    if model.learned_nothing:
        yield learned_nothing(model)
    for ranking in dict.fromkeys(each.ranking for each in found):
        own = [each for each in found if each.ranking == ranking]
        yield _conclusion(ranking, own)
        yield from map(_sentence, own)
    if not found:
        yield "There is no verdict: it takes importance, or a ranking of your own, and a control."
    yield EXPERTS_ONLY
