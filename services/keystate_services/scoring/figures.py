"""An explanation's figures, as SVG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from keystate.specs.results import Feature
from keystate_services.reporting.drawing import BLUE, GREY, INK, ORANGE, svg

HEATMAP_ROWS, MOST_OUTLIERS, DISTRIBUTIONS, NAME_LETTERS = 30, 200, 4, 28


def weight_boxes(weights: Mapping[str, np.ndarray]) -> bytes:
    """Figure 2."""
    figure = Figure(figsize=(9, 1.9), layout="constrained")
    axes = figure.subplots()
    parts = axes.boxplot(
        [table[~np.isnan(table)] for table in weights.values()],
        tick_labels=list(weights),
        orientation="horizontal",
        widths=0.6,
        medianprops={"color": ORANGE},
        flierprops={"marker": "|", "alpha": 0.3},
    )
    for outliers in parts["fliers"]:
        # Thinned evenly, keeping both extremes: each one is an element of the page.
        values = np.sort(outliers.get_xdata())
        shown = values[np.linspace(0, len(values) - 1, min(len(values), MOST_OUTLIERS)).astype(int)]
        outliers.set_data(shown, outliers.get_ydata()[: len(shown)])
    axes.invert_yaxis()
    axes.set_xlabel("Weight")
    return svg(figure)


def heatmap(weights: Mapping[str, np.ndarray]) -> bytes:
    """Figure 3."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(weights), squeeze=False)[0]
    shown = {name: table[:HEATMAP_ROWS] for name, table in weights.items()}
    reach = max(np.nanmax(np.abs(table)) for table in shown.values()) or 1
    for axes, (name, table) in zip(panels, shown.items(), strict=True):
        cells = axes.imshow(table, "RdBu", aspect="auto", interpolation="none", vmin=-reach, vmax=reach)
        axes.set(title=name, xlabel="Step in the segment", ylabel="Segments", yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.colorbar(cells, ax=panels, label="Weight")
    return svg(figure)


def distributions(features: Sequence[Feature], chosen: np.ndarray, usual: np.ndarray) -> bytes:
    """The best separated features, on the top states and on all states."""
    figure = Figure(figsize=(9, 2), layout="constrained")
    shown = features[:DISTRIBUTIONS]
    for axes, feature in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        samples = [inputs[:, feature.column].astype(np.float64) for inputs in (usual, chosen)]
        edges = np.histogram_bin_edges(np.concatenate(samples), 40)
        for sample, colour in zip(samples, (GREY, BLUE if feature.side == "good" else ORANGE), strict=True):
            axes.stairs(
                np.histogram(sample, edges)[0] / len(sample), edges, fill=True, color=colour, alpha=0.55
            )
        axes.set(xlabel=feature.name[:NAME_LETTERS], yticks=[])
        axes.spines["left"].set_visible(False)
    return svg(figure)


def around_a_moment(
    steps: np.ndarray, peak: int, scores: Mapping[str, np.ndarray], features: Mapping[str, np.ndarray]
) -> bytes:
    """Importance with its spread, and some features, on the steps before and after a top state."""
    figure = Figure(figsize=(9, 1.4))
    # A fixed layout takes a third of the time to draw.
    margins = {"left": 0.05, "right": 0.99, "top": 0.82, "bottom": 0.2, "wspace": 0.3}
    panels = figure.subplots(1, 1 + len(features), gridspec_kw=margins, squeeze=False)[0]
    importance, spread = scores["importance"], scores.get("spread", 0)
    panels[0].fill_between(
        steps, (importance - spread).clip(0), importance + spread, color=ORANGE, alpha=0.25, lw=0
    )
    for axes, (name, values) in zip(panels, [("Importance", importance), *features.items()], strict=True):
        axes.axvline(peak, color=GREY, linewidth=0.8, linestyle=":")
        colour = ORANGE if axes is panels[0] else INK
        axes.plot(
            steps, values, color=colour, linewidth=1.2, marker="o", markersize=4, markevery=[peak - steps[0]]
        )
        axes.set_title(name[:NAME_LETTERS], fontsize="small")
        axes.tick_params(labelsize="x-small")
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(3))
    return svg(figure)
