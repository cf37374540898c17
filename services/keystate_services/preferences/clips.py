"""The job that makes a video of some steps: of the dataset's own frames, its robot, or its features."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import av
import numpy as np
from PIL import Image

from keystate import atari
from keystate.core.screens import SIDE, as_pictures, is_image, visible
from keystate.specs.jobs import DrawClip
from keystate.specs.results import STEPS_A_SECOND, ClipInfo, ClipSource
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate_services.preferences.plots import Plots
from keystate_services.runtime.workspace import Workspace

ROBOT_PIXELS, SMALLEST_SIDE, LARGEST_SIDE = 384, 320, 640
FRAMES_AT_ONCE = 16
# Short groups of frames make scrubbing quick. One thread gives the same bytes everywhere.
ENCODING = {"preset": "ultrafast", "crf": "24", "g": "20", "threads": "1"}

Painter = Callable[[np.ndarray], Iterable[Image.Image]]


def _camera(dataset: Dataset) -> str | None:
    if dataset.has_images:
        return "states"
    for column in (f"infos/{name}" for name in dataset.info.infos):
        if (first := next(dataset.shards(column))).dtype == np.uint8 and is_image(first.shape[1:]):
            return column
    return None


def _own_frames(dataset: Dataset, column: str, rows: np.ndarray) -> Iterator[Image.Image]:
    """A game's score is its true reward, so it is hidden from people as it is from models."""
    game = atari.game_of(dataset.info.env_id) or atari.OTHER_GAME
    hidden = Image.fromarray(~visible(atari.boxes_of(game.mask)).reshape(SIDE, SIDE))
    for start in range(0, len(rows), FRAMES_AT_ONCE):
        for frame in as_pictures(dataset.read(column, rows[start : start + FRAMES_AT_ONCE], np.uint8)):
            picture = Image.fromarray(frame)
            picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
            picture.paste("black", hidden.resize(picture.size))
            # Video keeps one colour for four pixels, which would smear a small frame's details.
            factor = -(-SMALLEST_SIDE // max(picture.size))
            yield picture.resize((factor * picture.width, factor * picture.height), Image.Resampling.NEAREST)


@lru_cache(4)
def _painter(
    artifacts: Artifacts, digest: str, env_id: str | None, modules: str
) -> tuple[ClipSource, Painter]:
    dataset = Dataset(artifacts, digest)
    if column := _camera(dataset):
        return "frames", partial(_own_frames, dataset, column)
    if env_id or dataset.info.environment:
        # Only now, since loading MuJoCo takes longer than drawing a clip.
        from keystate_services.reporting.bodies import Body
        from keystate_services.reporting.poses import robot_for

        if robot := robot_for(dataset, env_id, modules):
            body = Body(robot)
            return "robot", lambda rows: (body.frame(pose, ROBOT_PIXELS) for pose in robot.poses(rows))
    return "plots", Plots(dataset).frames


def _encode(pictures: Iterable[Image.Image], path: Path) -> None:
    """As H.264 in MP4, which every browser plays."""
    with av.open(str(path), "w", "mp4", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("libx264", STEPS_A_SECOND, ENCODING)
        for number, picture in enumerate(pictures):
            if not number:
                stream.cctx.width, stream.cctx.height = (side + side % 2 for side in picture.size)
            pixels = np.asarray(picture)
            file.mux(
                stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24" if pixels.ndim == 3 else "gray"))
            )
        file.mux(stream.encode())


def draw_clip(spec: DrawClip, work: Workspace) -> str:
    digest = work.inputs["dataset"]
    source, painter = _painter(work.artifacts, digest, spec.env, work.environment_modules)
    first = Dataset(work.artifacts, digest).episodes.starts[spec.episode] + spec.start
    with work.artifacts.draft() as draft:
        _encode(painter(first + np.arange(spec.length)), draft.file("clip.mp4"))
        return draft.commit(ClipInfo(dataset=digest, source=source, steps=spec.length))
