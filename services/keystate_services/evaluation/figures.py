"""The report's figures, as SVG."""

from itertools import cycle, groupby

import numpy as np
from matplotlib.figure import Figure

from keystate.specs.results import EvaluationInfo, StudyInfo
from keystate.wording import ranking_title, reward_titles
from keystate_services.reporting.drawing import BLUE, GREEN, GREY, INK, ORANGE, PINK, SKY, YELLOW, svg

# The markers keep the curves apart in print.
STYLES = {
    "importance": (ORANGE, "o"),
    "reward": (BLUE, "s"),
    "random": (GREY, "^"),
    "untrained": (GREEN, "D"),
}


def perturbation_curves(study: StudyInfo) -> bytes:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots()
    spare = zip(cycle([PINK, YELLOW, SKY, INK]), cycle("vPX*h"))
    curves, titles = [], []
    for ranking, group in groupby(study.arms, lambda arm: arm.ranking):
        arms, (colour, marker) = list(group), STYLES.get(ranking) or next(spare)
        curve = axes.errorbar(
            [0, *(arm.fraction for arm in arms)],
            [study.baseline, *(arm.mean for arm in arms)],
            [study.baseline_stderr or 0, *(arm.stderr or 0 for arm in arms)],
            color=colour,
            marker=marker,
            capsize=3,
            # Dashed and hollow, since it can lie exactly on importance.
            linestyle=(0, (3, 4)) if ranking == "reward" else "solid",
            fillstyle="none" if ranking == "reward" else "full",
            markersize=9 if ranking == "reward" else 6,
        )
        curves.append(curve.lines[0])
        titles.append(ranking_title(ranking)[:24])
    axes.set(xlabel="States removed", ylabel="Return of the cloned policy")
    axes.set_xticks(sorted({0, *(arm.fraction for arm in study.arms)}))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    # From zero, so that a small difference does not look large.
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.grid(axis="y", alpha=0.25)
    figure.legend(
        curves, titles, title="Removed by", loc="outside right upper", frameon=False, alignment="left"
    )
    return svg(figure)


def learning_curves(info: EvaluationInfo, returns: np.ndarray) -> bytes:
    """`returns` are by arm, checkpoint and seed."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes, steps = figure.subplots(), np.array(info.checkpoint_steps)
    learned = zip(cycle([ORANGE, BLUE, GREEN, PINK, YELLOW, SKY]), cycle("osDvPX*h"))
    for arm, title, seeds in zip(info.arms, reward_titles(info.arms), returns, strict=True):
        colour, marker = {"true": (INK, "^"), "constant": (GREY, "x")}.get(arm.reward) or next(learned)
        axes.plot(steps, arm.curve, color=colour, marker=marker, label=title)
        axes.scatter(steps.repeat(info.seeds), seeds.ravel(), 8, colour, alpha=0.4, linewidths=0)
    axes.set(xlabel="Steps of offline RL", ylabel="Return", xlim=(0, None))
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.grid(axis="y", alpha=0.25)
    figure.legend(title="Reward", loc="outside right upper", frameon=False, alignment="left")
    return svg(figure)


def importance_over_time(episodes: dict[int, np.ndarray], threshold: float) -> bytes:
    """One panel for each episode, with the steps above `threshold` marked."""
    figure = Figure(figsize=(9, 0.6 + 1.3 * len(episodes)), layout="constrained")
    panels = figure.subplots(len(episodes), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (number, importance) in zip(panels, episodes.items(), strict=True):
        # A long episode is drawn by the peak of each stretch, to keep the page small.
        steps = np.arange(0, len(importance), -(-len(importance) // 2000))
        peaks = np.maximum.reduceat(importance, steps)
        axes.plot(steps, peaks, color=INK, linewidth=0.8)
        axes.fill_between(steps, peaks, where=(peaks >= threshold).tolist(), color=ORANGE, alpha=0.6)
        axes.set_title(f"Episode {number}", loc="left", fontsize="medium")
    panels[-1].set(xlabel="Step", ylim=(0, None))
    figure.supylabel("Importance", fontsize="medium")
    return svg(figure)
