"""Draw a MuJoCo robot in the pose that a state describes. It needs no display and no OpenGL."""

import mujoco
import numpy as np
from gymnasium.envs.mujoco.mujoco_env import MujocoEnv
from PIL import Image, ImageDraw

from keystate.errors import NotPossible
from keystate.storage.datasets import Dataset
from keystate_services.runtime.environments import simulator_for

FRAME_PIXELS = 180
# Drawn larger and then shrunk, to smooth the edges.
OVERSAMPLING = 3
_JOINT, _SHAPE = mujoco.mjtJoint, mujoco.mjtGeom
_SLIDES, _TURNS = [f"{axis} " for axis in "xyz"], [f"spin {axis} " for axis in "xyz"]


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


class Body:
    """For states that begin with the joints' positions, less the first `skipped`, and their velocities."""

    def __init__(self, model: mujoco.MjModel, skipped: int) -> None:
        self._model, self._data, self._skipped = model, mujoco.MjData(model), skipped
        positions, velocities = _joint_names(model)
        self.names = (*positions[skipped:], *velocities)
        self._drawn = np.flatnonzero(np.isin(model.geom_type, [_SHAPE.mjGEOM_CAPSULE, _SHAPE.mjGEOM_SPHERE]))
        ends, radii = self._limbs(model.qpos0[skipped:])
        self._span = 1.5 * (np.ptp(ends, axis=(0, 1)).max() + 2 * radii.max())
        # A robot that moves over the whole ground is seen from above at a slant, and others from the side.
        tilt = np.radians(35 if skipped == 2 else 0)
        self._view = np.array([[1, 0, 0], [0, np.sin(tilt), np.cos(tilt)], [0, np.cos(tilt), -np.sin(tilt)]])

    def _limbs(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two ends of each limb, and its radius."""
        model, data, drawn = self._model, self._data, self._drawn
        data.qpos[self._skipped :] = state[: model.nq - self._skipped]
        mujoco.mj_kinematics(model, data)
        reach = model.geom_size[drawn, 1] * (model.geom_type[drawn] == _SHAPE.mjGEOM_CAPSULE)
        along = data.geom_xmat[drawn].reshape(-1, 3, 3)[:, :, 2] * reach[:, None]
        centres = data.geom_xpos[drawn]
        return np.stack([centres - along, centres + along], axis=1), model.geom_size[drawn, 0]

    def frame(self, state: np.ndarray) -> Image.Image:
        size = FRAME_PIXELS * OVERSAMPLING
        ends, radii = self._limbs(state)
        seen = (ends - [*ends.mean(axis=(0, 1))[:2], 0]) @ self._view.T
        scale, ground = size / self._span, size * (0.7 if self._skipped == 2 else 0.88)
        points = np.stack([size / 2 + scale * seen[..., 0], ground - scale * seen[..., 1]], axis=-1)
        image = Image.new("RGB", (size, size), "#f4f6f8")
        pen = ImageDraw.Draw(image)
        pen.rectangle((0, size * 0.35 if self._skipped == 2 else ground, size, size), "#d5dade")
        # The farthest first.
        for limb in np.argsort(-seen[..., 2].mean(axis=1).round(3), kind="stable"):
            colour = tuple((255 * self._model.geom_rgba[self._drawn[limb], :3]).astype(int).tolist())
            # A state can hold anything, and the pen takes as long as its line is.
            line = [tuple(point) for point in points[limb].clip(-size, 2 * size).tolist()]
            for fill, radius in (("#3a3a3a", scale * radii[limb] + 2), (colour, scale * radii[limb] - 1)):
                pen.line(line, fill, round(2 * radius))
                for point in line:
                    pen.circle(point, max(0, radius - 0.5), fill)
        return image.reduce(OVERSAMPLING)


def body_for(dataset: Dataset, env_id: str | None, environment_modules: str) -> Body | None:
    """The dataset's robot, if its states give the pose. Only an `env_id` that does not fit is an error."""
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
    layout = getattr(robot, "observation_structure", {})
    if not isinstance(robot, MujocoEnv) or "skipped_qpos" not in layout:
        return None
    return Body(robot.model, layout["skipped_qpos"])
