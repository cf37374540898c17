"""Numbers and findings as the command line and the reports both put them."""

import math
from collections.abc import Sequence
from statistics import fmean

from keystate.atari import boxes_of
from keystate.specs.offline import ALGORITHM_TITLES
from keystate.specs.options import RANKING_TITLES
from keystate.specs.results import EvaluationInfo, ModelInfo, ReproductionInfo, RewardArm
from keystate.specs.surveys import BlindCheck, SurveyReport


def estimate(mean: float, stderr: float | None) -> str:
    """At least three significant digits of the mean, and its error to the same place."""
    places = min(6, max(0, 2 - math.floor(math.log10(abs(mean))))) if mean else 0
    return f"{mean:,.{places}f}" + ("" if stderr is None else f" ± {stderr:,.{places}f}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ranking_title(ranking: str) -> str:
    """A ranking of the user's own goes by its name."""
    return RANKING_TITLES.get(ranking, ranking)


def learned_nothing(model: ModelInfo) -> str:
    if model.held_out_accuracy is None:
        evidence = "there are too few untied pairs to hold any out"
    else:
        pairs = counted(model.held_out_pairs, "held-out pair")
        bar = f"the {model.length_accuracy:.3f} of length alone" if model.length_accuracy else "chance"
        evidence = f"an accuracy of {model.held_out_accuracy:.3f} on {pairs} is not clearly above {bar}"
    return (
        f"The model has learned nothing that can be confirmed: {evidence}. "
        "Do not rely on its scores. Check the labels, or add more."
    )


def agreement(model: ModelInfo) -> str:
    if model.agreement is None:
        return "One network, so no spread or agreement is measured"
    return f"{model.members} members; two of them share {model.agreement:.0%} of their top 10% of states"


def mask(model: ModelInfo) -> str:
    if boxes_of(model.mask):
        return f"Hidden from it: {' and '.join(model.mask)} of the 84×84 screen"
    return "Nothing is hidden from it. If the frames show a score, it may read that: give --mask"


def algorithm(info: EvaluationInfo) -> str:
    return f"{ALGORITHM_TITLES[info.algo]} for {counted(info.steps, 'step')}"


def reward_titles(arms: Sequence[RewardArm]) -> list[str]:
    """Models count from one, in the order given."""
    if sum(arm.model is not None for arm in arms) == 1:
        return [f"{arm.reward.capitalize()} reward" for arm in arms]
    return [
        f"Model {number} ({arm.method})" if arm.model else f"{arm.reward.capitalize()} reward"
        for number, arm in enumerate(arms, 1)
    ]


def evaluation_table(info: EvaluationInfo) -> list[list[str]]:
    rows = [["Trained on", "Return", *["Normalised"] * (info.arms[0].normalised is not None), "Each seed"]]
    for title, arm in zip(reward_titles(info.arms), info.arms, strict=True):
        normalised = [] if arm.normalised is None else [estimate(arm.normalised, arm.normalised_stderr)]
        notes = (f" (strength {each:g})" * (each < 1) for each in arm.strengths or [1.0] * len(arm.returns))
        seeds = "; ".join(estimate(each, None) + note for each, note in zip(arm.returns, notes, strict=True))
        rows.append([title, estimate(arm.mean, arm.stderr), *normalised, seeds])
    return rows


def reproduction_table(info: ReproductionInfo) -> list[list[str]]:
    arms = [each.evaluation.arms for each in info.datasets]
    rows = [["Dataset", *(arm.method or f"{arm.reward} reward" for arm in arms[0])]]
    for each, found in zip(info.datasets, arms, strict=True):
        rows.append([each.title, *(estimate(arm.mean, arm.stderr) for arm in found)])
    # A share of a return that is negative, as in Pong, would mean nothing.
    if all(found[-2].mean > 0 for found in arms):
        shares = ([arm.mean / found[-2].mean for arm in found] for found in arms)
        rows.append(["Mean share of the true", *(f"{fmean(each):.1%}" for each in zip(*shares, strict=True))])
    return rows


def survey(report: SurveyReport) -> list[str]:
    people = "1 person" if len(report.people) == 1 else f"{len(report.people):,} people"
    lines = [f"{counted(report.labels, 'label')} on {counted(report.pairs, 'pair')}, from {people}."]
    if report.agreement is not None:
        alpha = "" if report.alpha is None else f" Krippendorff's α is {report.alpha:.2f}, where 0 is chance."
        shared = counted(report.shared_pairs, "pair")
        lines.append(
            f"On the {shared} that they share, two people agree {report.agreement:.0%} of the time.{alpha}"
        )
    if report.curve and (last := report.curve[-1]).accuracy is not None:
        tests = counted(last.test_pairs, "test pair")
        lines.append(
            f"After {counted(last.labels, 'label')}, a quick model predicts {last.accuracy:.0%} of {tests}."
        )
    return lines


def blind_check(check: BlindCheck) -> str:
    if check.low is None or check.high is None:
        return "Too few moments have been judged to compare top ones with random ones."
    verdict = "No clear difference"
    if check.low > 0 or check.high < 0:
        verdict = f"Top moments are critical {'more' if check.low > 0 else 'less'} often than random ones"
    return (
        f"{verdict}: {check.top_rate:.0%} of {counted(check.top_moments, 'top moment')} and "
        f"{check.random_rate:.0%} of {counted(check.random_moments, 'random one')} were judged critical "
        f"(95% interval of the difference: {100 * check.low:+.0f} to {100 * check.high:+.0f} points)."
    )
