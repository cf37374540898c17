"""The style of every figure."""

import io

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness.
ORANGE, BLUE, GREEN, PINK, YELLOW, SKY = "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
GREY, INK = "#777777", "#333333"

# The user's matplotlibrc must not restyle a stored artifact, and a fixed salt keeps its digest the same.
matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "svg.hashsalt": "keystate",
        # Users' names of features and rankings stay text.
        "text.parse_math": False,
    }
)


def svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
