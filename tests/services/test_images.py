"""Image states through every service."""

import base64
import io
import re

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from keystate import atari
from keystate.core.screens import SIDE, as_screens
from keystate.errors import InvalidInput, NotPossible
from keystate.policy import Policy
from keystate.simulation.arcade import is_registered
from keystate.v1 import inference_pb2
from keystate.v1.inference_pb2_grpc import GRPCInferenceServiceStub
from keystate.wrappers import LearnedReward
from tests.support import HEADER, stored_dataset

BRIEFLY = {"seeds": 1, "episodes": 1, "episode_steps": 5}


def fit_to_made_up_labels(client, folder, name, env, **options):
    client.record_dataset(env, name=name, episodes=2, episode_steps=30, **options)
    rows = (f"0,{start},1,{20 - start},5,{'ab'[start % 2]}" for start in range(20))
    (folder / "labels.csv").write_text("\n".join([HEADER, *rows]))
    client.import_preferences(folder / "labels.csv", name=name, dataset=name)
    return client.train(name, name=name, steps=3)


@pytest.fixture(scope="module")
def frames(client, home, tmp_path_factory):
    """Those of the dataset `raw`, which has preferences and a model of the same name."""
    model = fit_to_made_up_labels(client, tmp_path_factory.mktemp("raw"), "raw", "ALE/Pong-v5", raw=True)
    return stored_dataset(home, model.dataset).read("states", dtype=np.uint8)


@pytest.mark.parametrize("game", atari.GAMES, ids=lambda game: game.name)
def test_each_game_is_recorded_masked_fitted_scored_and_played(client, home, tmp_path, game):
    model = fit_to_made_up_labels(client, tmp_path, "game", f"ALE/{game.name}-v5")
    assert (model.mask, model.lambda1, model.lambda2) == (game.mask, game.lambda1, game.lambda2)
    assert (model.state_shape, len(model.search)) == ((SIDE, SIDE), 1)
    screens = stored_dataset(home, model.dataset).read("states", dtype=np.uint8)
    rewards = client.score_dataset("game", "game").reward
    for top, bottom, left, right in atari.boxes_of(game.mask):
        screens[:, top:bottom, left:right] = 255
    np.testing.assert_allclose(client.score("game", screens).reward, rewards, atol=1e-6)
    assert np.abs(client.score("game", 255 - screens).reward - rewards).max() > 1e-4
    result = client.evaluate("game", steps=1, **BRIEFLY)
    assert (result.algo, result.environment, len(result.arms)) == ("qrdqn", f"ALE/{game.name}-v5", 3)


@pytest.mark.filterwarnings("ignore:The model has learned nothing")
def test_a_frame_gets_the_same_score_by_every_way_in(client, frames, channel, token):
    assert frames.shape == (60, 210, 160, 3)
    expected, model = client.score_dataset("raw", "raw").reward, client.load_model("raw")
    assert np.ptp(expected) > 1e-4
    screens = as_screens(frames).reshape(-1, SIDE, SIDE)
    for scores in (client.score("raw", frames), client.score("raw", screens), model.score(frames * 1.0)):
        np.testing.assert_allclose(scores.reward, expected, atol=1e-6)
    for one in (frames[40], screens[40]):
        assert client.score("raw", one).reward == pytest.approx(expected[40:41], abs=1e-6)
    assert len(client.score("raw", frames[:0])) == 0
    stub = GRPCInferenceServiceStub(channel)
    (taken,) = stub.ModelMetadata(inference_pb2.ModelMetadataRequest(name="raw"), **token).inputs
    assert (taken.datatype, taken.shape) == ("UINT8", [-1, 210, 160, 3])
    given = {"datatype": "UINT8", "shape": (2, SIDE, SIDE), "contents": {"uint_contents": screens[:2].flat}}
    request = inference_pb2.ModelInferRequest(model_name="raw", inputs=[given], outputs=[{"name": "reward"}])
    (reply,) = stub.ModelInfer(request, **token).outputs
    assert reply.contents.fp32_contents == pytest.approx(expected[:2], abs=1e-6)
    assert is_registered("ALE/Pong-v5")
    with LearnedReward(gym.make("ALE/Pong-v5"), model) as env:
        first, _ = env.reset(seed=0)
        assert env.step(0)[1] == model.score(first).reward[0]


def test_the_explanation_shows_the_datasets_own_frames(client, frames, tmp_path):
    explanation = client.explain("raw", moments=1)
    html = client.write_report(explanation, tmp_path).read_text()
    (peak,) = re.findall(r'class="peak">\s*<img src="data:image/png;base64,([^"]*)"', html)
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(peak))).convert("RGB"))
    frame = frames[30 * explanation.moments[0].episode + explanation.moments[0].step]
    np.testing.assert_array_equal(shown[30:], frame[30:])
    np.testing.assert_array_equal(shown[:30], frame[:30] // 2)
    assert "Hidden from it: 0:12,0:84" in html


def test_a_study_clones_from_frames(client, frames, tmp_path):
    study = client.perturb(
        "raw", bc_steps=2, fractions=[0.5], rankings=["importance", "untrained"], **BRIEFLY
    )
    assert (study.environment, len(study.arms)) == ("ALE/Pong-v5", 2)
    assert "Top states" in client.write_report(study, tmp_path).read_text()


def test_an_exported_policy_plays_as_it_does_in_a_recording(client, home, frames, tmp_path):
    path, *_ = client.write_policies(client.evaluate("raw", steps=2, **BRIEFLY), tmp_path)
    options = {"episodes": 1, "episode_steps": 40, "noise": 0}
    played = stored_dataset(home, client.record_dataset("pong", name="again", policy=path, **options).digest)
    policy = Policy(path)
    assert [policy.act(each) for each in played.read("states", dtype=np.uint8)] == played.read(
        "actions"
    ).tolist()


def test_masks_and_other_options_of_ones_own(client, frames, planted, tmp_path):
    own = client.train("raw", name="own", steps=2, mask=["70:,0:9"], lambda1=0.5, actions=True, members=1)
    assert (own.mask, own.lambda1, own.lambda2) == (("70:84,0:9",), 0.5, 0.001)
    first, second = client.score("own", frames[[0, 0]], [0, 3]).reward
    assert first != second
    assert client.train("raw", name="own", steps=2, method="bt", mask=["none"]).mask == ("none",)
    cases = [
        (InvalidInput, "not images", lambda: client.train("planted", name="bad", mask=["0:12"])),
        (InvalidInput, "84×84 screen", lambda: client.train("raw", name="bad", mask=["0:210"])),
        (InvalidInput, "whole screen", lambda: client.train("raw", name="bad", mask=["0:40", "40:"])),
        (InvalidInput, "from 0 to 255", lambda: client.score("raw", frames / 255)),
        (InvalidInput, r"these have shape \(100, 160, 3\)", lambda: client.score("raw", frames[:, :100])),
        (InvalidInput, "takes frames", lambda: client.score_dataset("raw", "planted")),
        (InvalidInput, "takes states of width 4", lambda: client.score("planted", frames)),
        (NotPossible, "Use --algo qrdqn", lambda: client.evaluate("raw", algo="iql")),
    ]
    for kind, message, action in cases:
        with pytest.raises(kind, match=message):
            action()
