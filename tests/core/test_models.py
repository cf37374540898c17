import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from keystate.core import recipes
from keystate.core.devices import Compute, best_compute
from keystate.core.fitting import Member, Schedule, fit
from keystate.core.networks import Standardiser
from keystate.core.pairs import Pairs, sample_pairs
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import Scorer
from keystate.core.segments import Segments

STATES = np.random.default_rng(0).normal(size=(3000, 3)).astype(np.float32)
SEGMENTS = Segments(np.arange(0, 3000, 10), np.full(300, 10))
ONE, THREE = [Member(0)], [Member(seed) for seed in range(3)]


def labelled(rewards, count=2000):
    first, second = sample_pairs(len(SEGMENTS), count, np.random.default_rng(0))
    return Pairs.merged(first, second, np.ones(count)).relabelled(SEGMENTS.totals(rewards))


def predict(model, inputs):
    return model.frozen()(inputs)


def calibrated(model, inputs):
    return Scorer.calibrated(model.frozen(), inputs)


def fitted(method="importance", members=ONE, states=STATES, compute=None, pairs=None, steps=150):
    return fit(
        states,
        SEGMENTS,
        pairs or labelled(STATES[:, 0]),
        architecture=recipes.architecture(method, "fast", states.shape[1]),
        schedule=replace(recipes.schedule("fast", 2000), steps=steps),
        members=members,
        compute=compute or best_compute(),
    )


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("method", ["importance", "paper", "bt"])
def test_each_form_learns_the_reward_in_each_precision(method, precision):
    model = fitted(method, compute=Compute(best_compute().device, precision))
    unseen = np.random.default_rng(1).normal(size=(1000, 3))
    assert np.corrcoef(predict(model, unseen)[0][0], unseen[:, 0])[0, 1] > 0.95


@pytest.mark.parametrize("method", ["importance", "paper"])
def test_each_penalty_does_its_job(method):
    model = fitted(method, [Member(0), Member(0, lambda1=0.05), Member(0, lambda2=0.5)]).cpu()
    _, weights = model(model.encoded(torch.from_numpy(STATES)).expand(3, -1, -1))
    free, sparse, smooth = weights.detach().numpy()
    assert np.abs(sparse).mean() < 0.5 * np.abs(free).mean()
    assert np.square(np.diff(smooth)).mean() < 0.1 * np.square(np.diff(free)).mean()


def test_decay_shrinks_its_own_members_hidden_layers():
    for matrix in fitted(members=[Member(0), Member(0, decay=3)]).matrices()[:-1]:
        assert matrix[1].norm() < 0.7 * matrix[0].norm()


def test_a_member_learns_the_same_alone_as_in_a_stack():
    members, exact = [Member(1), Member(2, 0.01, 0.01, 0.5)], Compute(torch.device("cpu"))
    stacked, alone = (
        predict(fitted(members=m, compute=exact, steps=20), STATES)[0] for m in (members, members[1:])
    )
    np.testing.assert_allclose(stacked[1], alone[0], atol=0.01)
    assert not np.allclose(stacked[0], alone[0], atol=0.05)


def test_flipped_labels_are_put_down_to_slips():
    clean = labelled(STATES[:, 0])
    flipped = np.random.default_rng(0).random(len(clean)) < 0.15
    noisy = replace(clean, preference=np.where(flipped, 1 - clean.preference, clean.preference))
    slips = [
        fitted(members=[Member(0, decay=0.6)], pairs=pairs, steps=500).slip().item()
        for pairs in (clean, noisy)
    ]
    assert slips == pytest.approx([0, 0.15], abs=0.05)


def test_the_seed_alone_decides_the_model():
    first, again, other = (calibrated(fitted(members=[Member(seed)]), STATES).dump() for seed in (1, 1, 2))
    assert first == again != other


def test_constant_and_badly_scaled_features_do_no_harm():
    states = np.column_stack([STATES[:, 0] * 1e-6, STATES[:, 1] * 1e11, np.zeros(3000), np.full(3000, 0.1)])
    model = fitted(states=states.astype(np.float32))
    rewards, _ = predict(model, states)
    assert np.corrcoef(rewards[0], STATES[:, 0])[0, 1] > 0.95
    states[:, 2:] = 1000
    np.testing.assert_array_equal(predict(model, states)[0], rewards)


def test_the_standardiser_matches_numpy_over_several_blocks():
    states = np.random.default_rng(0).normal(5, [1, 100], (200_000, 2)).astype(np.float32)
    standardiser = Standardiser(2)
    standardiser.fit(states)
    np.testing.assert_allclose(
        standardiser.inverse_scale, 1 / states.std(axis=0, dtype=np.float64), rtol=1e-6
    )


def test_the_published_recipe_has_the_published_settings():
    def layers(method):
        model = RewardModel(recipes.architecture(method, "published", 11), [0])
        parts = [*model.encoder, model.head, *getattr(model, "weighting", [])]
        return [
            tuple(part.weight.shape[1:]) if hasattr(part, "weight") else type(part) for part in parts
        ], model

    elu = torch.nn.ELU
    encoder = [(11, 256), elu, (256, 128), elu, (128, 128)]
    paper, model = layers("paper")
    assert paper == [*encoder, (128, 1), (128, 128), elu, (128, 1)]
    assert model.head.bias is None
    assert layers("bt")[0] == layers("trex")[0] == [*encoder, elu, (128, 1)]
    assert recipes.schedule("published", 5000) == Schedule(10_000, 128, 1e-4, fast=False)


@pytest.mark.parametrize("method", ["importance", "bt"])
def test_scores_are_relative_to_the_training_states_and_survive_saving(method):
    scorer = calibrated(fitted(method, THREE), STATES)
    scores = scorer(STATES)
    np.testing.assert_array_equal(scores["importance"], np.abs(scores["weight"]))
    ranks = scores["importance"].argsort().argsort() / len(STATES) * 100
    np.testing.assert_allclose(scores["percentile"], ranks, atol=0.2)
    np.testing.assert_allclose(scores["weight"], scores["reward"] - np.median(scores["reward"]), atol=1e-6)
    for name, values in Scorer.load(*scorer.dump())(STATES).items():
        np.testing.assert_array_equal(values, scores[name])
        np.testing.assert_allclose(scorer(STATES[7:8])[name], values[7:8], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("method", ["importance", "bt"])
def test_the_percentile_of_a_much_repeated_state_does_not_depend_on_its_batch(method):
    scorer = calibrated(fitted(method, THREE), STATES[:9].repeat(200, axis=0))
    alone = [scorer(state[None])["percentile"].item() for state in STATES[:9]]
    np.testing.assert_allclose(alone, scorer(STATES[:100])["percentile"][:9], atol=0.01)
    np.testing.assert_allclose(sorted(alone), np.arange(1, 10) / 9 * 100, atol=0.2)


@pytest.mark.parametrize("choices", [(), (0.0, 2.0)])
@pytest.mark.parametrize("recipe", ["fast", "published"])
@pytest.mark.parametrize("method", ["importance", "paper", "bt"])
def test_inference_computes_what_training_does(method, recipe, choices):
    inputs = np.column_stack([30 * STATES[:500, :2] + 5, np.arange(500) % 3]).astype(np.float32)
    model = RewardModel(recipes.architecture(method, recipe, 3, choices), [0, 1, 2])
    model.standardiser.fit(inputs)
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn(parameter.shape, generator=torch.Generator().manual_seed(0))
    rewards, weights = model(model.encoded(torch.from_numpy(inputs)).expand(3, -1, -1))
    for expected, found in zip(
        (rewards, weights if method == "paper" else None), predict(model, inputs), strict=True
    ):
        assert (expected is None) == (found is None)
        if found is not None:
            np.testing.assert_allclose(found, expected.detach(), atol=1e-5 * np.abs(found).max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["importance", "paper", "bt"])
def test_the_largest_states_allowed_get_finite_scores_and_count_as_far(method):
    states = 1e-6 * STATES
    scores = calibrated(fitted(method, THREE, states, steps=5), states)(np.array([[1e12] * 3, [-1e12] * 3]))
    assert scores["far"].all()
    assert all(np.isfinite(values).all() for values in scores.values())


def test_the_offset_that_labels_leave_free_is_pinned():
    model = fitted("bt", THREE).cpu()
    before = calibrated(model, STATES)(STATES)
    model.head.bias.data += torch.tensor([5.0, -3.0, 1.0])[:, None, None]
    after = calibrated(model, STATES)(STATES)
    for name in ("weight", "spread"):
        np.testing.assert_allclose(after[name], before[name], atol=1e-5)
    assert np.median(calibrated(fitted(members=THREE), STATES)(STATES)["reward"]) == pytest.approx(
        0, abs=1e-6
    )


def test_members_differ_more_away_from_the_training_states():
    scorer = calibrated(fitted("bt", THREE), STATES)
    assert scorer(STATES + np.array([0, 20, 0]))["spread"].mean() > 3 * scorer(STATES)["spread"].mean() > 0
    assert "spread" not in calibrated(fitted("paper"), STATES)(STATES)


def test_scoring_loads_no_torch():
    code = "import sys, keystate.client.aio, keystate_services.scoring.jobs; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_mathematics_loads_no_service_library():
    code = (
        "import sys, keystate.core.recipes, keystate.core.cloning;"
        "print({'grpc', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
