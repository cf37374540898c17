"""The networks and schedules of the two recipes. docs/method.md gives the reasons for the fast one."""

from keystate.core.architecture import Architecture, Form
from keystate.core.fitting import Schedule

FORMS: dict[str, Form] = {"importance": "gated", "paper": "product", "bt": "plain", "trex": "plain"}


def architecture(method: str, recipe: str, input_width: int, choices: tuple[float, ...] = ()) -> Architecture:
    form = FORMS[method]
    if recipe == "published":
        return Architecture(form, input_width, (256, 128, 128), (128,), "elu", choices)
    # Either way, two hidden layers lie between a state and its weight.
    encoder, weighting = ((64, 32), (64,)) if form == "product" else ((64, 64), ())
    return Architecture(form, input_width, encoder, weighting, "relu", choices)


def schedule(recipe: str, pairs: int, *, brief: bool = False) -> Schedule:
    if recipe == "published":
        return Schedule(steps=10_000, pairs_per_step=128, learning_rate=1e-4, fast=False)
    # Eight passes over the pairs, within bounds. A brief fit takes a fifth of that.
    steps = max(500, min(pairs // 2, 10_000) // (5 if brief else 1))
    return Schedule(steps=steps, pairs_per_step=16, learning_rate=1e-2, fast=True)
