"""The pose of a MuJoCo robot at each step of a dataset: stored with it, or recovered from its states."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import mujoco
import numpy as np
from gymnasium.envs.mujoco.mujoco_env import MujocoEnv

from keystate.errors import NotPossible
from keystate.storage.datasets import Dataset
from keystate_services.runtime.environments import simulator_for

STORED = "infos/qpos"
_JOINT = mujoco.mjtJoint
_SLIDES, _TURNS = [f"{axis} " for axis in "xyz"], [f"spin {axis} " for axis in "xyz"]

Recovery = Callable[[np.ndarray], np.ndarray]
"""From the states of consecutive steps to MuJoCo's `qpos` at each."""


def _joint_names(model: mujoco.MjModel) -> tuple[list[str], list[str]]:
    """A name for each position, and for each velocity."""
    positions: list[str] = []
    velocities: list[str] = []
    for joint in map(model.joint, range(model.njnt)):
        name, kind = joint.name.removesuffix("_joint"), joint.type[0]
        if kind == _JOINT.mjJNT_FREE:
            positions += [f"{name} {axis}position" for axis in _SLIDES]
            positions += [f"{name} orientation {part}" for part in "wxyz"]
            velocities += [f"{name} {axis}velocity" for axis in _SLIDES + _TURNS]
        else:
            positions.append(f"{name} {'angle' if kind == _JOINT.mjJNT_HINGE else 'position'}")
            velocities.append(f"{name} velocity")
    return positions, velocities


def _from_joints(robot: MujocoEnv, skipped: int, states: np.ndarray) -> np.ndarray:
    """Such states leave out where on the ground the robot is, but their velocities add up to that."""
    given = robot.model.nq - skipped
    speeds = states[:, given : given + skipped]
    return np.hstack([robot.dt * (speeds.cumsum(axis=0) - (speeds + speeds[0]) / 2), states[:, :given]])


def _reacher(robot: MujocoEnv, states: np.ndarray) -> np.ndarray:
    return np.hstack([np.arctan2(states[:, 2:4], states[:, :2]), states[:, 4:6]])


def _double_pendulum(robot: MujocoEnv, states: np.ndarray) -> np.ndarray:
    return np.hstack([states[:, :1], np.arctan2(states[:, 1:3], states[:, 3:5])])


def _pusher(robot: MujocoEnv, states: np.ndarray) -> np.ndarray:
    # The puck and the goal each slide along y, and then along x.
    places = {"object": states[:, 17:19], "goal": states[:, 20:22]}
    slides = [(place - robot.model.body(name).pos[:2])[:, ::-1] for name, place in places.items()]
    return np.hstack([states[:, :7], *slides])


_RECOVERIES = {"ReacherEnv": _reacher, "InvertedDoublePendulumEnv": _double_pendulum, "PusherEnv": _pusher}


@dataclass(frozen=True)
class Robot:
    """`names` are those of the first values of a state, where they are known."""

    model: mujoco.MjModel
    dataset: Dataset
    names: tuple[str, ...]
    recovery: Recovery | None

    def poses(self, rows: np.ndarray) -> np.ndarray:
        """The rows must be consecutive for the distance that it travels to be right."""
        if self.recovery is None:
            return self.dataset.read(STORED, rows, np.float64)
        return self.recovery(self.dataset.read("states", rows, np.float64))


def _has_stored_poses(dataset: Dataset, robot: MujocoEnv) -> bool:
    # Adroit moves its door, board or target by changing the model, so `qpos` alone would misplace them.
    if not dataset.has(STORED) or type(robot).__name__.startswith("Adroit"):
        return False
    return bool(dataset.read(STORED, np.arange(1)).shape[1:] == (robot.model.nq,))


def robot_for(dataset: Dataset, env_id: str | None, environment_modules: str) -> Robot | None:
    """The dataset's robot, if its poses are known. Only an `env_id` that does not fit is an error."""
    if dataset.has_images:
        return None
    try:
        simulator = simulator_for(dataset, env_id, environment_modules)
    except NotPossible:
        if env_id:
            raise
        return None
    with simulator.make() as env:
        robot = env.unwrapped
    if not isinstance(robot, MujocoEnv):
        return None
    layout, names = getattr(robot, "observation_structure", {}), list[str]()
    recovery: Recovery | None = None
    if layout.get("qpos", 0) + (skipped := layout.get("skipped_qpos", 0)) == robot.model.nq:
        positions, velocities = _joint_names(robot.model)
        names, recovery = positions[skipped:] + velocities, partial(_from_joints, robot, skipped)
    elif type(robot).__module__.startswith("gymnasium.") and type(robot).__name__ in _RECOVERIES:
        recovery = partial(_RECOVERIES[type(robot).__name__], robot)
    stored = _has_stored_poses(dataset, robot)
    return (
        Robot(robot.model, dataset, tuple(names), None if stored else recovery)
        if stored or recovery
        else None
    )
