"""The report's figures, as SVG."""

import io

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from keystate.specs.options import RANKING_TITLES
from keystate.specs.results import StudyInfo

# Okabe and Ito's colours, which stay apart under colour blindness; the markers do so in print.
STYLES = {
    "importance": ("#d55e00", "o"),
    "reward": ("#0072b2", "s"),
    "random": ("#777777", "^"),
    "untrained": ("#009e73", "D"),
}

# The user's matplotlibrc must not restyle a stored artifact, and a fixed salt keeps its digest the same.
matplotlib.rcdefaults()
matplotlib.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": "keystate"})


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def perturbation_curves(study: StudyInfo) -> bytes:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots()
    for ranking, (colour, marker) in STYLES.items():
        if arms := [arm for arm in study.arms if arm.ranking == ranking]:
            axes.errorbar(
                [0, *(arm.fraction for arm in arms)],
                [study.baseline, *(arm.mean for arm in arms)],
                [study.baseline_stderr or 0, *(arm.stderr or 0 for arm in arms)],
                color=colour,
                marker=marker,
                capsize=3,
                label=RANKING_TITLES[ranking],
            )
    axes.set(xlabel="States removed", ylabel="Return of the cloned policy")
    axes.set_xticks(sorted({0, *(arm.fraction for arm in study.arms)}))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    # From zero, so that a small difference does not look large.
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.grid(axis="y", alpha=0.25)
    figure.legend(title="Removed by", loc="outside right upper", frameon=False, alignment="left")
    return _svg(figure)


def importance_over_time(episodes: dict[int, np.ndarray], threshold: float) -> bytes:
    """One panel for each episode, with the steps above `threshold` marked."""
    figure = Figure(figsize=(9, 0.6 + 1.3 * len(episodes)), layout="constrained")
    panels = figure.subplots(len(episodes), sharex=True, sharey=True, squeeze=False)[:, 0]
    colour, _ = STYLES["importance"]
    for axes, (number, importance) in zip(panels, episodes.items(), strict=True):
        # A long episode is drawn by the peak of each stretch, to keep the page small.
        steps = np.arange(0, len(importance), -(-len(importance) // 2000))
        peaks = np.maximum.reduceat(importance, steps)
        axes.plot(steps, peaks, color="#333333", linewidth=0.8)
        axes.fill_between(steps, peaks, where=(peaks >= threshold).tolist(), color=colour, alpha=0.6)
        axes.set_title(f"Episode {number}", loc="left", fontsize="medium")
    panels[-1].set(xlabel="Step", ylim=(0, None))
    figure.supylabel("Importance", fontsize="medium")
    return _svg(figure)
