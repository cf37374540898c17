"""From data to scores, through a real server and its workers."""

from typing import get_args

import numpy as np
import pytest

from keystate import Client
from keystate.errors import InvalidInput, NotFound, NotPossible
from keystate.specs.options import Teacher
from keystate.specs.requests import Train
from keystate.specs.results import SCORE_NAMES
from tests.benchmarks.crowd_labels import cross_validate
from tests.support import planted_columns, write_hdf5

QUICK = {"steps": 30, "lambda1": 0.001, "lambda2": 0.001, "decay": 0}


def test_the_default_finds_planted_states_in_new_data(client, planted):
    fresh = planted_columns(seed=1)
    importance = client.score("planted", fresh["observations"]).importance
    top = np.argsort(-importance)[: int(fresh["rewards"].sum())]
    assert fresh["rewards"][top].mean() > 0.8


def test_the_model_is_the_one_that_its_chosen_trial_gives(client, planted):
    model = client.model("planted")
    chosen = model.model_dump(include={"lambda1", "lambda2", "decay"})
    (trial,) = (each for each in model.search if each.model_dump(include=set(chosen)) == chosen)
    assert len(set(model.search)) == 6
    assert trial.loss == min(each.loss for each in model.search if each.decay == trial.decay)
    assert (model.held_out_accuracy, model.held_out_pairs, model.unseen_episodes) == (trial.accuracy, 600, 10)
    assert model.unseen_accuracy > 0.9
    fixed = client.train("planted", name="fixed", steps=300, **chosen)
    np.testing.assert_array_equal(
        *(client.score_dataset(each.digest, "planted").reward for each in (model, fixed))
    )


def test_bt_fits_a_smooth_reward_briefly_and_a_sharp_one_in_full(client, planted, add):
    add("smooth", rewards=planted["observations"][:, 0])
    add("sharp", rewards=3.0 * (np.abs(planted["observations"][:, :2]).max(axis=1) < 0.3))
    found = {}
    for name in ("smooth", "sharp"):
        client.generate_preferences(name, name=name, queries=1400, length=10, episodes=30)
        found[name] = client.train(name, name=name, method="bt", members=1)
    assert [trial.brief for trial in found["smooth"].search] == [True] * 2
    assert [trial.brief for trial in found["sharp"].search] == [False] * 3
    assert found["sharp"].decay < found["smooth"].decay
    for name, steps in (("smooth", 500), ("sharp", 700)):
        fixed = client.train(name, name="fixed", method="bt", members=1, decay=found[name].decay, steps=steps)
        np.testing.assert_array_equal(
            *(client.score(each.digest, planted["observations"]).reward for each in (found[name], fixed))
        )


def test_the_papers_sampling_has_the_papers_size_even_from_few_episodes(client, planted):
    made = client.generate_preferences("planted", name="paper-size", sampling="paper")
    assert (made.pairs, made.labels, made.ties, made.segments, made.longest_segment) == (
        5000,
        15_000,
        0,
        750,
        60,
    )
    varied = client.generate_preferences("planted", name="varied")
    assert (varied.pairs, varied.labels, varied.longest_segment) == (5000, 15_000, 60)
    assert varied.segments > 1500
    assert client.generate_preferences("planted", name="other-seed", seed=1).digest != varied.digest


def test_each_teacher_is_on_offer(client, add):
    add("dense", rewards=planted_columns()["observations"][:, 0])
    made = {
        t: client.generate_preferences("dense", name="taught", teacher=t, queries=1000)
        for t in get_args(Teacher)
    }
    assert {teacher: (each.teacher, each.pairs, each.ties) for teacher, each in made.items()} == {
        teacher: (teacher, 900 if teacher == "skip" else 1000, 100 if teacher == "equal" else 0)
        for teacher in made
    }


def test_one_short_episode_is_enough(client, add):
    add("tiny", episodes=1, length=8, rewards=np.arange(8.0))
    made = client.generate_preferences("tiny", name="tiny")
    assert (made.longest_segment, made.segments, made.pairs) == (4, 5, 10)
    assert client.train("tiny", name="tiny", **QUICK).unseen_accuracy is None


def test_a_single_label_trains_and_says_that_nothing_was_held_out(client, planted, label):
    label("one", "planted", "0,0,1,0,10,b")
    model = client.train("one", name="one", steps=30)
    assert (model.held_out_pairs, model.held_out_accuracy, model.learned_nothing) == (0, None, True)
    reward = client.score_dataset("one", "planted").reward
    assert reward[100:110].sum() > reward[:10].sum()


def test_trex_learns_from_episode_returns_and_not_from_the_labels(client, add, label):
    states = planted_columns()["observations"]
    states[:, 0] = np.repeat(np.arange(40), 100)
    add("graded", observations=states, rewards=states[:, 0])
    label("inverted", "graded", *(f"{a},0,{b},0,10,a" for a in range(40) for b in range(a + 1, 40)))
    for method, sign in [("trex", 1), ("bt", -1)]:
        client.train("inverted", name="graded", method=method, steps=100)
        assert sign * np.corrcoef(client.score("graded", states).reward, states[:, 0])[0, 1] > 0.9
    label("within", "graded", "0,0,0,20,10,a")
    with pytest.raises(NotPossible, match="No pair compares episodes"):
        client.train("within", name="graded", method="trex")


def test_the_published_recipe_runs_through_the_same_jobs_in_float32(client, home, planted):
    model = client.train("planted", name="published", method="paper", recipe="published", **QUICK)
    manifest = (home / "store/manifests" / model.digest.removeprefix("sha256:")).read_text()
    assert '"precision":"float32"' in manifest
    assert np.isfinite(client.score_dataset("published", "planted").importance).all()


def test_the_same_seed_gives_the_same_model_in_another_home(client, planted, own_home, tmp_path):
    with Client(home=own_home) as other:
        other.import_dataset(write_hdf5(tmp_path / "other-name.hdf5", **planted), name="d")
        other.generate_preferences("d", name="p", queries=3000, length=10, episodes=30)
        theirs = other.train("p", name="m", seed=3, **QUICK)
    assert client.train("planted", name="m", seed=3, **QUICK).digest == theirs.digest
    assert client.train("planted", name="m", seed=4, **QUICK).digest != theirs.digest


def test_a_model_under_a_new_name_is_not_trained_again(client, planted):
    run = client.runs.complete(Train(preferences="planted", name="renamed", steps=300))
    assert (run.jobs_computed, run.jobs_reused) == (0, 4)
    assert client.model("renamed").digest == client.model("planted").digest


def test_old_labels_stay_on_the_old_data(client, add, label):
    old = add("changing")
    label("early", "changing", "39,0,1,0,10,a")
    assert add("changing", episodes=5).digest != old.digest
    assert client.train("early", name="early", **QUICK).dataset == old.digest


def test_every_way_of_scoring_agrees(client, planted):
    states = planted["observations"]
    whole = client.score_dataset("planted", "planted")
    # More than one message can hold, and in another precision.
    many = client.score("planted", np.tile(states.astype(np.float64), (300, 1)))
    single = client.score("planted", states[17].tolist())
    assert whole.model == many.model == client.model("planted").digest
    for name in SCORE_NAMES:
        np.testing.assert_allclose(
            getattr(many, name) * 1.0, np.tile(getattr(whole, name), 300), rtol=1e-4, atol=1e-3
        )
        np.testing.assert_allclose(
            getattr(single, name) * 1.0, getattr(whole, name)[17:18], rtol=1e-4, atol=1e-3
        )
    assert len(client.score("planted", states[:0])) == 0
    best = client.top_states("planted", "planted", count=3)[0]
    assert (best.episode * 100 + best.step, best.importance) == (
        whole.importance.argmax(),
        whole.importance.max(),
    )


def test_a_long_datasets_scores_come_back_in_order(client, planted, add):
    add("long", episodes=150, length=1000)
    expected = client.score("planted", planted_columns(150, 1000)["observations"]).reward
    np.testing.assert_allclose(client.score_dataset("planted", "long").reward, expected, atol=1e-5)


def test_bad_input_is_explained_and_names_nothing(client, planted, add, label):
    add("unrewarded", rewards=None)
    add("flat", rewards=np.full(4000, 0.1))
    add("frames", observations=np.zeros((4000, 2, 2), np.uint8))
    add("wide", observations=np.zeros((4000, 5)))
    label("unrewarded", "unrewarded", "0,0,1,0,10,a")
    label("frames", "frames", "0,0,1,0,10,a")
    late_nan = np.zeros((100_000, 4))
    late_nan[99_999, 2] = np.nan
    cases = [
        (NotFound, "Did you mean 'planted'", lambda: client.generate_preferences("plantd", name="bad")),
        (NotFound, "Unknown preferences name", lambda: client.train("nothing", name="bad")),
        (NotFound, "Unknown model name", lambda: client.score("nothing", [[1.0]])),
        (NotFound, "no file", lambda: client.import_dataset("nothing.hdf5", name="bad")),
        (InvalidInput, "4000 observations and 3 rewards", lambda: add("bad", rewards=np.zeros(3))),
        (
            InvalidInput,
            "All 2 pairs are ties",
            lambda: label("bad", "planted", "0,0,1,0,5,tie", "0,0,2,0,5,tie"),
        ),
        (
            InvalidInput,
            "Row 2: segment a .* outside episode 0",
            lambda: label("bad", "planted", "0,96,1,0,5,a"),
        ),
        (InvalidInput, "--dataset", lambda: label("bad", None, "0,0,1,0,5,a")),
        (
            InvalidInput,
            "longest has 100",
            lambda: client.generate_preferences("planted", name="bad", length=101),
        ),
        (NotPossible, "no rewards", lambda: client.generate_preferences("unrewarded", name="bad")),
        (NotPossible, "no signal", lambda: client.generate_preferences("flat", name="bad")),
        (NotPossible, "T-REX", lambda: client.train("unrewarded", name="bad", method="trex")),
        (NotPossible, "neither vectors nor", lambda: client.train("frames", name="bad")),
        (InvalidInput, "width 4, but these have width 5", lambda: client.score("planted", np.zeros((2, 5)))),
        (InvalidInput, "width 4, but these have width 5", lambda: client.score_dataset("planted", "wide")),
        (InvalidInput, "nan at row 99999, column 2", lambda: client.score("planted", late_nan)),
        (InvalidInput, "not real numbers", lambda: client.score("planted", [["a"] * 4])),
        (InvalidInput, "differ in length", lambda: client.score("planted", [[1, 2], [3]])),
    ]
    for kind, message, action in cases:
        with pytest.raises(kind, match=message):
            action()
    named = [*client.list_datasets(), *client.list_preferences(), *client.list_models()]
    assert "bad" not in [each.name for each in named]


def test_real_crowd_labels_are_predicted_in_cross_validation(client, home, real_data):
    door = client.import_dataset(real_data / "minari/D4RL/door/human-v2", name="door")
    sheet = real_data / "labels/door-human.csv"
    whole = client.import_preferences(sheet, name="door", dataset="door")
    assert (whole.pairs, whole.ties) == (1339, 113)
    assert np.mean(list(cross_validate(client, home, door, sheet))) >= 0.95
