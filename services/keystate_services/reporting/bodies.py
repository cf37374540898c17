"""Draw a MuJoCo robot in a pose. It needs no display and no OpenGL.

Every shape is taken as some points, padded by a radius. Its outline is then the farthest of those points
in each direction of the picture.
"""

from itertools import product

import mujoco
import numpy as np
from PIL import Image, ImageDraw

from keystate_services.reporting.poses import Robot

# Drawn larger and then shrunk, to smooth the edges.
OVERSAMPLING = 2
POINTS, SAMPLED_POSES, TILES_ACROSS = 32, 200, 5
SKY, OUTLINE = "#f4f6f8", "#3a3a3a"
_JOINT, _SHAPE = mujoco.mjtJoint, mujoco.mjtGeom
_SOLIDS = range(int(_SHAPE.mjGEOM_SPHERE), int(_SHAPE.mjGEOM_MESH) + 1)


def _circle(count: int) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(count) + 0.25) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _sphere(count: int) -> np.ndarray:
    """Points spread evenly by the golden angle."""
    heights, angles = np.linspace(-1, 1, count), np.pi * (3 - 5**0.5) * np.arange(count)
    across = np.sqrt(1 - heights**2)
    return np.column_stack([across * np.cos(angles), across * np.sin(angles), heights])


_DIRECTIONS = _circle(32)


def _shape(model: mujoco.MjModel, geom: int) -> tuple[np.ndarray, float]:
    """Its points in its own frame, and their radius."""
    size = model.geom_size[geom]
    match _SHAPE(model.geom_type[geom]):
        case _SHAPE.mjGEOM_SPHERE:
            return np.zeros((1, 3)), size[0]
        case _SHAPE.mjGEOM_CAPSULE:
            return np.array([[0, 0, -size[1]], [0, 0, size[1]]]), size[0]
        case _SHAPE.mjGEOM_CYLINDER:
            rim = size[0] * _circle(POINTS // 2)
            return np.array([(*point, end) for point in rim for end in (-size[1], size[1])]), 0
        case _SHAPE.mjGEOM_BOX:
            return size * np.array(list(product((-1, 1), repeat=3))), 0
        case _SHAPE.mjGEOM_ELLIPSOID:
            return size * _sphere(POINTS), 0
    mesh = model.geom_dataid[geom]
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return vertices[(vertices @ _sphere(POINTS).T).argmax(axis=0)], 0


def _tilt(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    """A robot that moves in a plane is seen square on, and any other from above at a slant."""
    axes = np.abs(data.xaxis[model.jnt_type == _JOINT.mjJNT_HINGE])
    planar = len(axes) and np.isin(model.jnt_type, [_JOINT.mjJNT_HINGE, _JOINT.mjJNT_SLIDE]).all()
    if planar and (axes[:, 1] > 0.99).all():
        return 0.0
    if planar and (axes[:, 2] > 0.99).all():
        return np.pi / 2
    # An arm would hide what it handles from low down.
    return float(np.radians(30 if model.jnt_type[0] == _JOINT.mjJNT_FREE else 55))


class Body:
    def __init__(self, robot: Robot) -> None:
        self.robot, model = robot, robot.model
        self._data = mujoco.MjData(model)
        colours = model.geom_rgba.copy()
        # As in MuJoCo, a material gives the colour only where the shape has none of its own.
        plain = (model.geom_matid >= 0) & (colours == (0.5, 0.5, 0.5, 1)).all(axis=1)
        colours[plain] = model.mat_rgba[model.geom_matid[plain]]
        # MuJoCo's own viewer hides the groups above 2.
        shown = np.isin(model.geom_type, _SOLIDS) & (colours[:, 3] > 0) & (model.geom_group <= 2)
        self._drawn = np.flatnonzero(shown)
        self._colours = [tuple(each) for each in (255 * colours[shown, :3]).astype(int).tolist()]
        points, radii = zip(*(_shape(model, geom) for geom in self._drawn.tolist()), strict=True)
        most = max(map(len, points))
        self._points, self._radii = np.stack([np.resize(each, (most, 3)) for each in points]), np.array(radii)
        resting = self._placed(model.qpos0)
        self._tilt = tilt = _tilt(model, self._data)
        self._view = np.array([[1, 0, 0], [0, np.sin(tilt), np.cos(tilt)], [0, np.cos(tilt), -np.sin(tilt)]])
        self._own = model.body_rootid[model.geom_bodyid[shown]] == model.body_rootid[model.jnt_bodyid[0]]
        self._travels = model.jnt_type[0] != _JOINT.mjJNT_HINGE and not model.jnt_limited[0]
        if self._travels:
            self._span = 1.5 * (np.ptp(resting[self._own], axis=(0, 1)).max() + 2 * self._radii.max())
            # The ground beneath it stays at this height in the picture.
            self._lift = self._span * (0.38 if not tilt else 0.25 * np.cos(tilt))
        else:
            rows = np.linspace(0, robot.dataset.info.steps - 1, SAMPLED_POSES).astype(np.int64)
            reach = np.stack([resting, *map(self._placed, robot.poses(rows))]).reshape(-1, 3) @ self._view.T
            low, high = reach.min(axis=0)[:2], reach.max(axis=0)[:2]
            self._span, self._middle = 1.1 * ((high - low).max() + 2 * self._radii.max()), (low + high) / 2

    def _placed(self, pose: np.ndarray) -> np.ndarray:
        """The points of each shape, in the world."""
        self._data.qpos[:] = np.nan_to_num(pose, posinf=0, neginf=0)
        mujoco.mj_kinematics(self.robot.model, self._data)
        turns = self._data.geom_xmat[self._drawn].reshape(-1, 3, 3)
        return np.asarray(self._points @ turns.mT + self._data.geom_xpos[self._drawn, None])

    def _draw_ground(self, pen: ImageDraw.ImageDraw, middle: np.ndarray, size: int) -> None:
        """Tiles of uneven shades. A regular pattern would seem to stand still at some speeds."""
        tile, depth = size / TILES_ACROSS, np.sin(self._tilt)
        left, bottom = (middle / self._span - 0.5) * size
        columns = range(first := int(left // tile), first + TILES_ACROSS + 1)
        rows = {0: (size + bottom, size)}
        if depth:
            nearest = int(bottom // (tile * depth))
            numbers = range(nearest, nearest + int(TILES_ACROSS / depth) + 2)
            rows = {
                n: (size + bottom - (n + 1) * tile * depth, size + bottom - n * tile * depth) for n in numbers
            }
        for column, (row, (top, under)) in product(columns, rows.items()):
            shade = 198 + 18 * ((column + row) % 2) + hash((column, row)) % 13
            box = (column * tile - left, top, (column + 1) * tile - left, under)
            pen.rectangle(np.clip(box, -1, size).tolist(), (shade, shade + 5, shade + 9))

    def frame(self, pose: np.ndarray, pixels: int) -> Image.Image:
        size, placed = pixels * OVERSAMPLING, self._placed(pose)
        image = Image.new("RGB", (size, size), SKY)
        pen = ImageDraw.Draw(image)
        if self._travels:
            beneath = self._data.geom_xpos[self._drawn[self._own]].mean(axis=0) * (1, 1, 0)
            self._draw_ground(pen, middle := np.add((self._view @ beneath)[:2], (0, self._lift)), size)
        else:
            middle = self._middle
        seen, scale = placed @ self._view.T, size / self._span
        # A pose can hold anything, and the pen takes as long as its line is.
        points = (size / 2 + scale * (seen[..., :2] - middle) * (1, -1)).clip(-size, 2 * size)
        farthest = np.take_along_axis(points, (points @ _DIRECTIONS.T).argmax(axis=1)[..., None], axis=1)
        outer, inner = (
            (farthest + (scale * self._radii[:, None, None] + edge) * _DIRECTIONS)
            .reshape(len(seen), -1)
            .tolist()
            for edge in (1.5, -0.5)
        )
        for shape in np.argsort(-seen[..., 2].mean(axis=1).round(3), kind="stable"):
            pen.polygon(outer[shape], OUTLINE)
            pen.polygon(inner[shape], self._colours[shape])
        return image.reduce(OVERSAMPLING)
