"""Recorded steps must compute what plain ones do. These need a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from keystate.core import recipes, stepping
from keystate.core.cloning import clone
from keystate.core.devices import Compute
from keystate.core.fitting import Member, fit
from keystate.core.offline.brac import Brac
from keystate.core.offline.iql import Iql
from keystate.core.offline.qrdqn import QrDqn
from keystate.core.pairs import Pairs, sample_pairs
from keystate.core.screens import PIXELS
from keystate.core.segments import Segments
from tests.core.examples import screens_of, small_agent

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

STATES = np.random.default_rng(0).normal(size=(30_000, 3)).astype(np.float32)


def fitted(compute, method, recipe):
    # Of many lengths, so that there are more shapes of batch than graphs.
    segments = Segments(np.arange(0, 30_000, 100), np.random.default_rng(0).geometric(0.1, 300).clip(max=100))
    first, second = sample_pairs(len(segments), 2000, np.random.default_rng(0))
    return fit(
        STATES,
        segments,
        Pairs.merged(first, second, np.ones(2000)).relabelled(segments.totals(STATES[:, 0])),
        architecture=recipes.architecture(method, recipe, 3),
        schedule=replace(recipes.schedule(recipe, 2000), steps=300),
        members=[Member(0, 0.001, 0.001, 0.5), Member(1)],
        compute=compute,
    )


def cloned(compute, actions):
    subsets = [np.arange(30_000), np.arange(1000)]
    return clone(STATES, actions, subsets, outputs=2, steps=100, seed=0, compute=compute)


def fitted_to_screens(compute):
    table, segments = screens_of(np.arange(3000) % 80), Segments.of_length(np.arange(0, 3000, 10), 10)
    first, second = sample_pairs(len(segments), 500, np.random.default_rng(0))
    return fit(
        table,
        segments,
        Pairs.merged(first, second, np.ones(500)).relabelled(segments.starts % 80),
        architecture=recipes.with_vision(recipes.architecture("importance", "fast", PIXELS), "fast", ()),
        schedule=replace(recipes.screen_schedule("fast", 500, 10), steps=30),
        members=[Member(0, 0.01, 0.01, 0.1), Member(1)],
        compute=compute,
    )


def trained(compute, kind, **options):
    agent = small_agent(kind, compute=compute, steps=250, **options)
    agent.learn(range(250))
    return agent


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "train",
    [
        lambda compute: fitted(compute, "importance", "fast"),
        lambda compute: fitted(compute, "paper", "published"),
        lambda compute: cloned(compute, STATES[:, :2].copy()),
        lambda compute: cloned(compute, (STATES[:, 0] > 0).astype(np.int64)),
        fitted_to_screens,
        lambda compute: trained(compute, Brac),
        lambda compute: trained(compute, Iql),
        lambda compute: trained(compute, QrDqn),
        lambda compute: trained(compute, QrDqn, screens=True),
    ],
    ids=[
        "default",
        "published",
        "cloning",
        "discrete cloning",
        "screens",
        "brac",
        "iql",
        "qrdqn",
        "qrdqn on screens",
    ],
)
def test_replayed_steps_give_the_same_numbers(monkeypatch, train, precision):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    compute = Compute(torch.device("cuda"), precision)
    replayed = train(compute).state_dict()
    monkeypatch.setattr(stepping, "MOST_GRAPHS", 0)
    torch.testing.assert_close(replayed, train(compute).state_dict(), rtol=0, atol=0)
