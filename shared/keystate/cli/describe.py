"""Results and runs, in words and as the fields of --json."""

from collections.abc import Sequence
from functools import singledispatch
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from keystate import wording
from keystate.specs.options import WEIGHTED_METHODS
from keystate.specs.results import (
    REPORTED,
    DatasetInfo,
    EvaluationInfo,
    ExplanationInfo,
    ExportInfo,
    Info,
    ModelInfo,
    PreferencesInfo,
    ReproductionInfo,
    StudyInfo,
)
from keystate.specs.runs import Run
from keystate.specs.surveys import SurveyReport
from keystate.wording import agreement, counted, estimate, learned_nothing, ranking_title


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def accuracy(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.3f}"


def printable(text: str) -> str:
    """Text from a user's file must not steer the terminal."""
    return text if text.isprintable() else repr(text)


def environment(dataset: DatasetInfo) -> str:
    return printable(dataset.environment.id) if dataset.environment else "unknown"


@singledispatch
def describe(info: Info) -> str:
    return f"{info.kind.capitalize()} {info.digest}"


def _indented(*lines: str) -> str:
    return "\n  ".join(map(printable, lines))


@describe.register
def _dataset(info: DatasetInfo) -> str:
    actions = f"actions of shape {info.action_shape}" if info.has_actions else "no actions"
    rewards = "No rewards" if info.mean_return is None else f"Mean return {estimate(info.mean_return, None)}"
    if info.lowest_return is not None and info.highest_return is not None:
        rewards += f", from {estimate(info.lowest_return, None)} to {estimate(info.highest_return, None)}"
    return _indented(
        f"Dataset {info.name or info.digest}: {counted(info.episodes, 'episode')}, "
        f"{counted(info.steps, 'step')}" + (f", read as {info.format}" if info.format else ""),
        f"Episodes of {info.shortest:,} to {info.longest:,} steps; {info.terminated:,} terminated, "
        f"{info.episodes - info.terminated:,} cut short",
        f"States of shape {info.state_shape}, {actions}",
        f"{rewards}; environment {environment(info)}",
        *info.notes,
    )


@describe.register
def _preferences(info: PreferencesInfo) -> str:
    return _indented(
        f"Preferences {info.name or info.digest}: {counted(info.pairs, 'pair')}, {counted(info.ties, 'tie')}",
        f"{counted(info.labels, 'label')} on {info.segments:,} segments of up to "
        f"{counted(info.longest_segment, 'step')}",
        *info.notes,
    )


@describe.register
def _export(info: ExportInfo) -> str:
    kind = {"minari": "Minari", "d4rl": "D4RL"}[info.format]
    return _indented(
        f"{kind} export: {counted(info.episodes, 'episode')}, {counted(info.steps, 'step')}", *info.notes
    )


@describe.register
def _model(info: ModelInfo) -> str:
    lines = [
        f"Model {info.name or info.digest}: method {info.method}, {info.recipe} recipe, seed {info.seed}"
    ]
    lambdas = (
        f"lambda1 {info.lambda1:g}, lambda2 {info.lambda2:g}, " if info.method in WEIGHTED_METHODS else ""
    )
    searched = f", chosen from {len(info.search)}" if len(info.search) > 1 else ""
    searched += " brief fits" * any(trial.brief for trial in info.search)
    lines += [
        f"Takes {'states and actions' if info.actions else 'states'}; {lambdas}decay {info.decay:g}{searched}"
    ]
    if len(info.state_shape) > 1:
        lines.append(wording.mask(info))
    if info.learned_nothing:
        lines.append(learned_nothing(info))
    else:
        pairs = counted(info.held_out_pairs, "pair")
        lines.append(f"Held-out accuracy {accuracy(info.held_out_accuracy)} on {pairs}")
    lines.append(agreement(info))
    if info.unseen_accuracy is not None:
        lines.append(
            f"Accuracy {info.unseen_accuracy:.3f} against the dataset's rewards "
            f"on {info.unseen_episodes:,} unseen episodes"
        )
    return "\n  ".join(lines)


@describe.register
def _study(info: StudyInfo) -> str:
    rows: dict[str, list[str]] = {}
    for arm in info.arms:
        rows.setdefault(ranking_title(arm.ranking), []).append(estimate(arm.mean, arm.stderr))
    header = ["Removed by", *dict.fromkeys(f"{100 * arm.fraction:g}%" for arm in info.arms)]
    return (
        f"Mean return in {info.environment} over {counted(info.seeds, 'seed')}; "
        f"{estimate(info.baseline, info.baseline_stderr)} with nothing removed\n"
        + table([header, *([title, *cells] for title, cells in rows.items())])
        + "".join(f"\n{sentence}" for sentence in info.verdict)
    )


@describe.register
def _explanation(info: ExplanationInfo) -> str:
    rows = [
        (
            each.episode,
            each.step,
            estimate(each.importance, each.spread),
            f"{each.reward:.3g}",
            "far" * each.far,
        )
        for each in info.moments
    ]
    lines = [table([("Episode", "Step", "Importance", "Reward", ""), *rows])]
    for side, features in groupby(info.features, lambda feature: feature.side):
        names = ", ".join(printable(feature.name) for feature in islice(features, 3))
        lines.append(f"The {side} top states differ most in {names}")
    if info.learned_nothing:
        lines.append("The model has learned nothing that can be confirmed, so all this may be chance.")
    return "\n".join(lines)


@describe.register
def _evaluation(info: EvaluationInfo) -> str:
    heading = f"Return in {info.environment} after {wording.algorithm(info)}"
    return "\n".join([heading, table(wording.evaluation_table(info)), *info.verdict])


@describe.register
def _reproduction(info: ReproductionInfo) -> str:
    studies = [f"Figure 6, {each.title}\n{describe(each.study)}" for each in info.datasets if each.study]
    return "\n\n".join([f"Table 1\n{table(wording.reproduction_table(info))}", *studies])


def describe_survey(report: SurveyReport) -> str:
    rows = [
        (
            printable(each.annotator),
            each.labels,
            each.skips,
            "" if each.agreement is None else f"{each.agreement:.0%}",
        )
        for each in report.people
    ]
    people = [table([("Person", "Labels", "Skips", "Agrees with others"), *rows])] if rows else []
    checks = [f"Blind check of {each.model}\n  {wording.blind_check(each)}" for each in report.checks]
    return "\n".join([*wording.survey(report), *people, *checks])


def describe_run(run: Run) -> str:
    lines = [f"Run {run.id} ({run.kind}): {run.state}"]
    if run.state == "running":
        lines.append(f"{run.progress:.0%} done. {run.activity}")
    lines.append(f"Of {counted(run.jobs, 'job')}, {run.jobs_computed} computed and {run.jobs_reused} reused")
    if run.error:
        lines.append(f"{run.error.code}: {run.error.message}")
    return "\n  ".join(lines)


def outcome(run: Run, result: Info, report: Path | None = None) -> tuple[dict[str, Any], str]:
    """The fields and the words for a run that has succeeded."""
    fields = {**run.model_dump(mode="json"), **result.model_dump(mode="json")}
    lines = [describe(result), describe_run(run)]
    if isinstance(result, ModelInfo):
        fields["fit_seconds"] = run.work_seconds
        lines[0] += f"\n  Fitted in {run.work_seconds:.1f} s"
    if report:
        fields["report"] = str(report)
        lines.append(f"Report: {report}")
    elif isinstance(result, REPORTED):
        lines.append(f"For the report: keystate runs wait {run.id} --out DIR")
    return fields, "\n".join(lines)
