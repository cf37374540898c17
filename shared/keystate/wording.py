"""Numbers and findings as the command line and the reports both put them."""

import math

from keystate.specs.options import RANKING_TITLES
from keystate.specs.results import ModelInfo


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
        evidence = f"an accuracy of {model.held_out_accuracy:.3f} on {pairs} is not clearly above chance"
    return (
        f"The model has learned nothing that can be confirmed: {evidence}. "
        "Do not rely on its scores. Check the labels, or add more."
    )


def agreement(model: ModelInfo) -> str:
    if model.agreement is None:
        return "One network, so no spread or agreement is measured"
    return f"{model.members} members; two of them share {model.agreement:.0%} of their top 10% of states"
