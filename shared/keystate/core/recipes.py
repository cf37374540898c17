"""The networks and schedules of the two recipes. docs/method.md gives the reasons for the fast one."""

from keystate.core.fitting import Schedule
from keystate.core.reward_model import Architecture, Form

FORMS: dict[str, Form] = {"importance": "bounded", "paper": "product", "bt": "plain", "trex": "plain"}

SCHEDULES = {
    "fast": Schedule(
        steps=800, pairs_per_step=32, learning_rate=1e-2, one_cycle=True, standardise=True, fill_batches=True
    ),
    "published": Schedule(
        steps=10_000,
        pairs_per_step=128,
        learning_rate=1e-4,
        one_cycle=False,
        standardise=False,
        fill_batches=False,
    ),
}


def architecture(method: str, recipe: str, state_width: int) -> Architecture:
    form = FORMS[method]
    if recipe == "published":
        return Architecture(form, state_width, encoder=(256, 128, 128), weighting=(128,), activation="elu")
    # Either way, two hidden layers lie between a state and its reward.
    encoder = (64, 64) if form == "plain" else (64, 32)
    return Architecture(form, state_width, encoder, weighting=(32,), activation="relu")
