"""What a model says of itself, its use of actions, and its explanation, through a real server."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from keystate.errors import InvalidInput, NotPossible
from tests.benchmarks.planted_rewards import average_precision, planted_rewards
from tests.support import planted_columns, run_keystate

QUICK = {"steps": 300, "lambda1": 0, "lambda2": 0, "decay": 0.03}


def test_noise_is_marked_as_nothing_learned_wherever_the_model_is_used(client, home, hopper, label, tmp_path):
    bounds = [10, client.dataset("hopper").shortest - 10] * 2 + [2]
    drawn = np.random.default_rng(0).integers(bounds, size=(1000, 5))
    label("noise", "hopper", *(f"{a},{s},{b},{t},10,{'ab'[w]}" for a, s, b, t, w in drawn))
    for command in (
        ["train", "noise", "--name", "noise"],
        ["model", "list"],
        ["score", "noise", "hopper", "--out", "scores.npz"],
        ["perturb", "noise", "--seeds", 1, "--bc-steps", 1, "--episodes", 1, "--out", "study"],
        ["explain", "noise", "--moments", 1, "--out", "why"],
    ):
        assert "learned nothing" in run_keystate(home, *command, cwd=tmp_path).stdout, command
    for report in ("study", "why"):
        assert (tmp_path / report / "index.html").read_text().count("learned nothing") == 1
    noise = client.model("noise")
    assert noise.learned_nothing
    assert noise.held_out_accuracy == pytest.approx(0.5, abs=0.15)
    assert not hopper.learned_nothing


def test_scores_come_with_their_spread_and_a_flag_for_far_states(client, planted):
    model, states = client.model("planted"), planted_columns(seed=1)["observations"]
    near, far = client.score("planted", states), client.score("planted", states + 10)
    assert (model.members, near.far.dtype) == (4, bool)
    assert 0.6 < model.agreement < 1
    assert near.far.mean() < 0.02
    assert far.far.all()
    assert 0 < near.spread.mean() < far.spread.mean()
    lone = client.train("planted", name="lone", method="paper", **QUICK)
    assert (lone.members, lone.agreement, client.score("lone", states).spread) == (1, None, None)


def test_a_bounded_region_and_a_half_space_are_found_despite_mistakes(client, add):
    states = planted_columns(episodes=100)["observations"]
    rewards = planted_rewards("ball-and-half-space", states, np.full(100, 100), np.random.default_rng(0))
    add("regions", episodes=80, observations=states[:8000], rewards=rewards[:8000])
    client.generate_preferences("regions", name="regions", queries=2000, length=10, teacher="mistake")
    client.train("regions", name="regions")
    assert average_precision(client.score("regions", states[8000:]).importance, rewards[8000:] != 1) > 0.9


@pytest.mark.parametrize("discrete", [False, True])
def test_a_reward_that_depends_on_the_action_is_learned_only_with_actions(client, add, discrete):
    columns = planted_columns()
    states, actions = columns["observations"], columns["actions"]
    if discrete:
        actions = np.random.default_rng(0).integers(1, 9, 4000)
    rewards = 3.0 * (actions == 4 if discrete else actions[:, 1] > 0.8)
    add("acted", actions=actions, rewards=rewards)
    client.generate_preferences("acted", name="acted", queries=1000, length=5, episodes=30)
    blind, model = (client.train("acted", name="acted", actions=on, **QUICK) for on in (False, True))
    assert blind.unseen_accuracy < 0.6
    assert model.unseen_accuracy > 0.95
    whole = client.score_dataset("acted", "acted")
    assert average_precision(whole.importance, rewards > 0) > 0.95
    many = client.score("acted", np.tile(states, (20, 1)), np.concatenate([actions] * 20))
    np.testing.assert_allclose(many.reward, np.tile(whole.reward, 20), atol=1e-4)
    np.testing.assert_allclose(
        client.score("acted", states[7], actions[7]).reward, whole.reward[7], atol=1e-4
    )
    assert client.explain("acted", moments=1).features[0].name == f"action[{0 if discrete else 1}]"

    add("watched", actions=None)
    client.generate_preferences("watched", name="watched", queries=10)
    for kind, message, action in [
        (InvalidInput, "needs an action", lambda: client.score("acted", states)),
        (InvalidInput, "needs an action", lambda: client.score_dataset("acted", "watched")),
        (InvalidInput, "4,000 states and 5 actions", lambda: client.score("acted", states, actions[:5])),
        (InvalidInput, r"these have shape \(4,\)", lambda: client.score("acted", states, states)),
        (InvalidInput, "actions hold nan", lambda: client.score("acted", states, actions * np.nan)),
        (InvalidInput, "states alone", lambda: client.score(blind.digest, states, actions)),
        (NotPossible, "no actions", lambda: client.train("watched", name="bad", actions=True)),
    ]:
        with pytest.raises(kind, match=message):
            action()


def test_a_study_takes_a_model_with_actions(client, hopper):
    client.train("hopper", name="hopper-acts", actions=True, **QUICK)
    study = client.perturb("hopper-acts", seeds=1, bc_steps=5, episodes=1, fractions=[0.4])
    assert len({arm.mean for arm in study.arms}) == 3


def explained(client, folder, model, **options):
    page = client.write_report(client.explain(model, **options), folder, title="<i>")
    return page.read_text(), json.loads(page.with_name("explanation.json").read_text())


def test_an_explanation_names_the_planted_feature_and_only_planted_moments(client, planted, tmp_path):
    html, data = explained(client, tmp_path, "planted")
    first, *others = data["features"]
    assert (first["name"], first["side"]) == ("state[0]", "good")
    assert min(first["separation"], first["reliance"]) > 0.85
    assert max(each["reliance"] for each in others) < 0.2
    rows = [moment["episode"] * 100 + moment["step"] for moment in data["moments"]]
    assert planted["rewards"][rows].all()
    assert {moment["seen"] for moment in data["moments"]} == {True, False}
    assert all(0 <= near["step"] < 100 for moment in data["moments"] for near in moment["around"])
    assert list(data["quartiles"]) == ["Seen", "Unseen"]
    assert not data["frames"]
    assert "<i>" not in html
    assert all(link.startswith("data:image/") for link in re.findall(r'(?:src|href)="([^"]*)"', html))


def test_a_state_that_every_episode_repeats_is_shown_once(client, planted, add, tmp_path):
    states = np.clip(planted["observations"], None, 0)
    states[::100] = [2.5, 0, 0, 0]
    add("repeating", observations=states)
    _, data = explained(client, tmp_path, "planted", dataset="repeating", moments=3)
    first, second, _ = data["moments"]
    assert (first["step"], first["seen"], first["around"][0]["step"]) == (0, False, 0)
    assert first["alike"] >= 39
    assert second["step"] != 0


def test_the_smallest_model_can_be_explained(client, add, label, tmp_path):
    add("two-steps", episodes=2, length=1, rewards=None, actions=None)
    label("two-steps", "two-steps", "0,0,1,0,1,a")
    client.train("two-steps", name="two-steps", method="paper", steps=5)
    html, data = explained(client, tmp_path, "two-steps")
    assert (len(data["moments"]), data["features"], list(data["quartiles"])) == (2, [], ["Seen"])
    assert "no segment without labels" in html


def test_a_robots_moments_are_drawn_and_its_joints_named(client, hopper, tmp_path):
    html, data = explained(client, tmp_path, "hopper", moments=2)
    frames = re.findall(r'src="data:image/png;base64,([^"]*)"', html)
    assert len(set(frames)) == sum(len(moment["around"]) for moment in data["moments"])
    assert Image.open(io.BytesIO(base64.b64decode(frames[0]))).size == (180, 180)
    # Hopper is paid for its forward speed.
    assert max(data["features"], key=lambda feature: feature["reliance"])["name"] == "rootx velocity"
