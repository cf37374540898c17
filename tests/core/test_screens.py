from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from keystate.core import recipes
from keystate.core.cloning import clone
from keystate.core.fitting import Member, fit
from keystate.core.inputs import Table
from keystate.core.pairs import Pairs, sample_pairs
from keystate.core.player import Player, sometimes_random
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import Scorer
from keystate.core.screens import PIXELS, SIDE, as_screens, is_image
from keystate.core.segments import Segments
from tests.core.examples import EXACT, screens_of

FRAMES = np.random.default_rng(0).integers(256, size=(9, 210, 160, 3), dtype=np.uint8)
MASK = ((0, 12, 0, 84),)


@given(st.integers(5, 120), st.integers(5, 120))
def test_a_new_pixel_is_the_mean_of_the_area_it_covers(height, width):
    frame = FRAMES[0, :height, :width, 0]
    lines = frame.repeat(SIDE, axis=0).reshape(SIDE, height, width).mean(axis=1)
    expected = lines.repeat(SIDE, axis=1).reshape(SIDE, SIDE, width).mean(axis=2)
    assert np.abs(as_screens(frame[None])[0] - expected.ravel()).max() <= 0.5001


def test_a_screen_depends_on_neither_its_batch_nor_its_layout():
    screens = as_screens(FRAMES)
    np.testing.assert_array_equal(screens, np.concatenate([as_screens(each[None]) for each in FRAMES]))
    np.testing.assert_array_equal(screens, as_screens(FRAMES.transpose(0, 3, 1, 2)))
    grey = screens.reshape(-1, SIDE, SIDE)
    stacks = np.stack([grey * 0] * 3 + [grey], axis=1)
    for same in (grey, grey[:, None], grey[..., None], stacks, stacks.transpose(0, 2, 3, 1)):
        assert is_image(same.shape[1:])
        np.testing.assert_array_equal(as_screens(same), screens)
    primaries = np.broadcast_to(255 * np.eye(3, dtype=np.uint8)[:, None, None], (3, 8, 8, 3))
    assert as_screens(primaries)[:, 0].tolist() == [77, 149, 29]


@pytest.mark.parametrize("shape", [(128,), (2, 2), (64, 64, 2), (64, 64, 4), (64, 3, 64), (4, 84, 84, 3)])
def test_what_is_not_an_image(shape):
    assert not is_image(shape)


def model_of(method, recipe, choices=()):
    vectors = recipes.architecture(method, recipe, PIXELS + bool(choices), choices)
    return RewardModel(recipes.with_vision(vectors, recipe, MASK), [0, 1])


@pytest.mark.parametrize("choices", [(), (0.0, 1.0, 5.0)])
@pytest.mark.parametrize("recipe", ["fast", "published"])
@pytest.mark.parametrize("method", ["importance", "paper", "bt"])
def test_numpy_scores_screens_as_torch_does_and_the_mask_hides(method, recipe, choices):
    model, inputs = model_of(method, recipe, choices), as_screens(FRAMES)
    if choices:
        inputs = np.column_stack([inputs, np.resize(choices, len(inputs))]).astype(np.float32)
    model.standardiser.fit_screens(inputs, MASK, plainly=recipe == "published")
    if recipe == "fast":
        torch.nn.init.normal_(model.vision.places, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected, _ = model(model.encoded(torch.from_numpy(inputs)).expand(2, -1, -1))
    scorer = Scorer.load(*Scorer.calibrated(model.frozen(), inputs).dump())
    rewards, _ = scorer.ensemble(inputs)
    np.testing.assert_allclose(rewards, expected, atol=2e-6)
    assert np.ptp(rewards, axis=1).min() > 2e-5
    scribbled = inputs.copy()
    scribbled[:, : 12 * SIDE] = 255
    np.testing.assert_equal(scorer(scribbled), scorer(inputs))


def test_the_published_image_encoder():
    shapes = [tuple(matrix.shape[1:]) for matrix in model_of("paper", "published").matrices()]
    assert shapes[:5] == [(8 * 8, 16), (4 * 4 * 16, 16), (3 * 3 * 16, 16), (11 * 11 * 16, 512), (512, 128)]


def test_an_event_is_found_in_unseen_screens_and_only_batches_are_read():
    rng = np.random.default_rng(0)
    columns, lines = rng.integers(81, size=6000), rng.integers(14, 81, size=6000)
    table, asked = screens_of(columns, lines), []
    watched = Table(table.shape, lambda rows: asked.append(len(rows)) or table[rows])
    segments = Segments.of_length(np.arange(0, 5000, 5), 5)
    first, second = sample_pairs(len(segments), 4000, rng)
    model = fit(
        watched,
        segments,
        Pairs.merged(first, second, np.ones(4000)).relabelled(segments.totals(columns > 74)),
        architecture=model_of("importance", "fast").architecture,
        schedule=replace(recipes.screen_schedule("fast", 4000, 5), steps=200),
        members=[Member(0, 0.1, 0.01, 0.1)],
        compute=EXACT,
    )
    assert max(asked) <= 2000
    scorer, events = Scorer.calibrated(model.frozen(), watched), columns[5000:] > 74
    scores = scorer(table[5000:])
    assert events[np.argsort(-scores["importance"])[: events.sum()]].mean() > 0.85
    assert scores["far"].mean() < 0.02
    assert scorer(as_screens(FRAMES))["far"].all()


def test_cloning_from_screens_sees_movement():
    rng = np.random.default_rng(0)
    columns, rightwards = rng.integers(15, 65, size=1200), rng.integers(2, size=1200)
    shown = screens_of((columns[:, None] + np.outer(8 * rightwards - 4, np.arange(-3, 1))).ravel())
    states = Table(
        (1200, 4 * PIXELS),
        lambda rows: shown[(4 * rows[:, None] + np.arange(4)).ravel()].reshape(len(rows), -1),
    )
    policies = clone(states, rightwards, [np.arange(1000)], outputs=2, steps=100, seed=0, compute=EXACT)
    assert (policies.act(states[1000:][None])[0].argmax(-1) == rightwards[1000:]).mean() > 0.95


def test_a_player_keeps_the_latest_screens_of_one_episode():
    player = Player(lambda states: states[0, 0, ::PIXELS].tolist(), history=4)

    def shown(value):
        return player(np.full((1, 1, SIDE, SIDE), value, np.uint8))

    assert [shown(value) for value in (1, 2, 3)] == [[1, 1, 1, 1], [1, 1, 1, 2], [1, 1, 2, 3]]
    player.reset()
    assert shown(9) == [9] * 4


def test_random_moves_are_as_rare_as_asked_and_fall_alike_on_all_policies():
    act = sometimes_random(lambda states: states, 0.1, np.random.default_rng(0))
    moves = act(np.broadcast_to([5.0, 0, 0, 0], (2, 20_000, 4))).argmax(-1)
    np.testing.assert_array_equal(*moves)
    assert np.bincount(moves[0]) / 20_000 == pytest.approx([0.925, 0.025, 0.025, 0.025], abs=0.005)
