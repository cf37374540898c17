import io

import av
import gymnasium as gym
import mujoco
import numpy as np
import pytest

from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput, NotPossible
from keystate.specs.jobs import DrawClip
from keystate.specs.results import ClipInfo, Environment, Span
from keystate.storage.dataset_writing import write_dataset
from keystate.storage.datasets import Dataset
from keystate_services.preferences.clips import draw_clip
from keystate_services.reporting.bodies import Body
from keystate_services.reporting.poses import Robot, robot_for
from keystate_services.runtime.workspace import Workspace


def decoded(data):
    with av.open(io.BytesIO(data)) as file:
        assert (file.streams.video[0].cctx.name, file.streams.video[0].average_rate) == ("h264", 20)
        return np.array([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)], np.int16)


def dataset_of(artifacts, states, env_id=None, **infos):
    episode = Episode(0, states, None, None, terminated=False, final_state=None, infos=infos)
    return Dataset(artifacts, write_dataset(artifacts, Source([episode], env_id and Environment(id=env_id))))


def clip_of(artifacts, dataset, start=0):
    spec = DrawClip(episode=0, start=start, length=dataset.info.steps - start, env=None)
    digest = draw_clip(spec, Workspace(artifacts, {"dataset": dataset.info.digest}, print))
    return artifacts.info(digest, ClipInfo).source, decoded(artifacts.blob(digest, ClipInfo, "clip.mp4"))


def played(env_id, steps=25):
    """The states, and the simulator's true positions."""
    with gym.make(env_id) as env:
        env.action_space.seed(0)
        states, positions, action = (
            [env.reset(seed=0)[0]],
            [env.unwrapped.data.qpos.copy()],
            env.action_space.sample(),
        )
        for _ in range(steps):
            states.append(env.unwrapped.step(action / 20)[0])
            positions.append(env.unwrapped.data.qpos.copy())
    return np.array(states), np.array(positions)


@pytest.mark.parametrize(
    ("name", "travels"),
    [
        *[(name, 1) for name in ("Hopper", "Walker2d", "HalfCheetah")],
        *[(name, 2) for name in ("Ant", "Humanoid", "HumanoidStandup", "Swimmer")],
        *[(name, 0) for name in ("Reacher", "Pusher", "InvertedPendulum", "InvertedDoublePendulum")],
    ],
)
def test_the_pose_of_each_of_gymnasiums_robots_is_recovered_from_its_states(artifacts, name, travels):
    states, positions = played(f"{name}-v5")
    dataset = dataset_of(artifacts, states, f"{name}-v5")
    poses = robot_for(dataset, None, "").poses(np.arange(len(states)))
    np.testing.assert_allclose(
        np.exp(1j * poses[:, travels:]), np.exp(1j * positions[:, travels:]), atol=1e-4
    )
    np.testing.assert_allclose(poses[:, :travels], (positions - positions[0])[:, :travels], atol=0.02)
    source, frames = clip_of(artifacts, dataset)
    assert (source, len(frames)) == ("robot", len(states))
    assert np.abs(frames[-1] - frames[0]).max() > 50


def test_stored_positions_are_used_as_they_are(artifacts):
    states, positions = played("Hopper-v5")
    robot = robot_for(dataset_of(artifacts, states, "Hopper-v5", qpos=positions + 1), None, "")
    np.testing.assert_allclose(robot.poses(np.arange(3, 6)), positions[3:6] + 1, rtol=1e-6)


def test_a_frame_shows_the_pose_and_the_ground_shows_the_travel(artifacts):
    states, (standing, *_) = played("Hopper-v5")
    body = Body(robot_for(dataset_of(artifacts, states, "Hopper-v5"), None, ""))

    def picture(*change):
        return np.asarray(body.frame(standing + np.pad(change, (0, 3)), 180)).astype(int)

    def width_over_height(pixels):
        rows, columns = np.nonzero(pixels[..., 0] > pixels[..., 2] + 40)
        return np.ptp(columns) / np.ptp(rows)

    assert width_over_height(picture(0, 0, 0)) < 0.5
    assert width_over_height(picture(0, -1, np.pi / 2)) > 2
    moved = np.abs(picture(0.2, 0, 0) - picture(0, 0, 0)).max(axis=2) > 10
    assert moved[165:].mean() > 0.2 > 0.01 > moved[:150].mean()
    assert picture(1e12, -1e12, 1e12).shape == (180, 180, 3)


@pytest.mark.parametrize(
    ("geom", "area"),
    [
        ('type="box" size=".3 .1 .2"', 0.24),
        ('type="cylinder" size=".2 .3"', 0.24),
        ('type="ellipsoid" size=".3 .1 .2"', np.pi * 0.06),
        ('type="mesh" mesh="wedge"', 0.125),
    ],
)
def test_each_kind_of_shape_has_its_outline(artifacts, geom, area):
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco><asset><mesh name="wedge" vertex="0 0 0  .5 0 0  0 .5 0  0 0 .5"/></asset><worldbody>
        <geom size=".2" pos="1 0 0" rgba="0 0 1 1"/>
        <body><joint axis="0 1 0"/><geom {geom} rgba="1 0 0 1"/></body>
        </worldbody></mujoco>""")
    robot = Robot(model, dataset_of(artifacts, np.zeros((2, 1))), (), lambda states: states)
    pixels = np.asarray(Body(robot).frame(np.zeros(1), 400)).astype(int)
    red, blue = ((pixels[..., one] > pixels[..., 1] + 200).sum() for one in (0, 2))
    assert red / blue * np.pi * 0.2**2 == pytest.approx(area, rel=0.15)


@pytest.mark.parametrize("shape", [(84, 84), (4, 84, 84), (3, 33, 47), (701, 9, 3)], ids=str)
def test_a_datasets_own_frames_come_in_order(artifacts, shape):
    states = np.ones((6, *shape), np.uint8) * np.arange(0, 240, 40, np.uint8).reshape(-1, *[1] * len(shape))
    source, frames = clip_of(artifacts, dataset_of(artifacts, states), start=2)
    assert source == "frames"
    np.testing.assert_allclose(frames.mean(axis=(1, 2, 3)), [80, 120, 160, 200], atol=3)


def test_a_camera_among_the_infos_is_shown_for_states_that_are_vectors(artifacts):
    camera = np.tile(np.array([200, 30, 30], np.uint8), (3, 32, 32, 1))
    source, frames = clip_of(artifacts, dataset_of(artifacts, np.eye(3), camera=camera))
    assert source == "frames"
    np.testing.assert_allclose(frames.mean(axis=(0, 1, 2)), [200, 30, 30], atol=4)


def test_a_games_score_is_hidden(artifacts):
    _, frames = clip_of(artifacts, dataset_of(artifacts, np.full((2, 84, 84), 200, np.uint8), "ALE/Pong-v5"))
    assert frames[:, : 11 * 4].max() < 10 < 190 < frames[:, 13 * 4 :].min()


@pytest.mark.parametrize(
    ("width", "steps", "env_id"), [(1, 1, None), (4, 251, "CartPole-v1"), (500, 9, "Own-v0")]
)
def test_any_other_states_are_plotted(artifacts, width, steps, env_id):
    states = np.linspace(0, 1, steps)[:, None].repeat(width, axis=1)
    source, frames = clip_of(artifacts, dataset_of(artifacts, states, env_id))
    assert (source, len(frames)) == ("plots", steps)
    # The orange dots, which rise with the values.
    heights = [
        np.nonzero(frame[..., 0] > frame[..., 2] + 100)[0].mean() for frame in frames[:: max(1, steps // 4)]
    ]
    assert (np.diff(heights) < 0).all()


def test_a_clip_is_drawn_once_and_leaves_no_run_behind(client, home, hopper):
    runs, span = list(client.runs.list()), Span(episode=1, start=7, length=12)
    assert len(decoded(video := client.clip("hopper", span))) == 12
    results = {path: path.stat().st_mtime_ns for path in (home / "store/results").iterdir()}
    assert client.clip("hopper", span) == video
    assert results == {path: path.stat().st_mtime_ns for path in (home / "store/results").iterdir()}
    assert [run.id for run in client.runs.list()] == [run.id for run in runs]
    with pytest.raises(InvalidInput, match="outside episode 1"):
        client.clip("hopper", Span(episode=1, start=995, length=12))
    with pytest.raises(NotPossible, match="states of width 17"):
        client.clip("hopper", span, env="Walker2d-v5")
