"""The networks and schedules of the two recipes. docs/method.md gives the reasons for the fast one."""

from dataclasses import replace

from keystate.core.architecture import Architecture, Convolution, Form
from keystate.core.fitting import Schedule
from keystate.core.screens import Box

FORMS: dict[str, Form] = {"importance": "gated", "paper": "product", "bt": "plain", "trex": "plain"}


def architecture(method: str, recipe: str, input_width: int, choices: tuple[float, ...] = ()) -> Architecture:
    form = FORMS[method]
    if recipe == "published":
        return Architecture(form, input_width, (256, 128, 128), (128,), "elu", choices)
    # Either way, two hidden layers lie between a state and its weight.
    encoder, weighting = ((64, 32), (64,)) if form == "product" else ((64, 64), ())
    return Architecture(form, input_width, encoder, weighting, "relu", choices)


def with_vision(vectors: Architecture, recipe: str, mask: tuple[Box, ...]) -> Architecture:
    """The same form of model, for screens."""
    if recipe == "published":
        # Padded as TensorFlow's "same" is.
        padded = (Convolution(16, 8, 4, 2, 2), Convolution(16, 4, 2, 1, 2), Convolution(16, 3, 1, 1, 1))
        return replace(vectors, convolutions=padded, encoder=(512, 128), mask=mask)
    layers = (Convolution(16, 8, 4), Convolution(32, 4, 2))
    return replace(vectors, convolutions=layers, pooled=True, encoder=vectors.encoder[1:], mask=mask)


def screen_schedule(recipe: str, pairs: int, length: int) -> Schedule:
    """Two passes over the pairs, within bounds, at about a thousand screens a step."""
    if recipe == "published":
        return schedule(recipe, pairs)
    size = min(16, max(1, 480 // length))
    return Schedule(max(300, min(2 * pairs // size, 5000)), size, learning_rate=1e-2, fast=True)


def schedule(recipe: str, pairs: int, *, brief: bool = False) -> Schedule:
    if recipe == "published":
        return Schedule(steps=10_000, pairs_per_step=128, learning_rate=1e-4, fast=False)
    # Eight passes over the pairs, within bounds. A brief fit takes a fifth of that.
    steps = max(500, min(pairs // 2, 10_000) // (5 if brief else 1))
    return Schedule(steps=steps, pairs_per_step=16, learning_rate=1e-2, fast=True)
