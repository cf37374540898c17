"""A model as one safetensors file. Its metadata holds the model's manifest and its architecture."""

import json
import math
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import safetensors.numpy

from keystate import limits
from keystate.atari import boxes_of
from keystate.core.architecture import Form
from keystate.core.inference import within
from keystate.core.scorer import Scorer
from keystate.core.screens import PIXELS, SIDE, is_image
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.guards import reading
from keystate.specs.jobs import canonical_json, digest_of
from keystate.specs.results import ModelInfo
from keystate.storage.artifacts import Manifest, stored_record
from keystate.storage.models import BLOBS
from keystate.v1 import training_pb2
from keystate.wire import to_message

KEY = "keystate.model"
# For each screen and member. The published network's largest is a tenth of this.
PATCH_VALUES = 2**21
MEMBERS = 32


class ModelFile(NamedTuple):
    info: ModelInfo
    manifest: Manifest
    blobs: dict[str, bytes]
    scorer: Scorer


def packed(manifest: Manifest, architecture: bytes, numbers: bytes) -> bytes:
    # One entry, since safetensors writes several in an order that varies.
    about = canonical_json({"manifest": manifest.model_dump(), "architecture": architecture.decode()})
    return safetensors.numpy.save(safetensors.numpy.load(numbers), {KEY: about.decode()})


def _check_sizes(scorer: Scorer) -> None:
    """A server will run this for its callers, so its few bytes must not ask for much memory."""
    ensemble, side, channels = scorer.ensemble, SIDE, 1
    design = ensemble.architecture
    for part, stated in (("encoder", design.encoder), ("weighting", design.weighting)):
        widths = [each.shape[2] for name, each in within(ensemble.numbers, part).items() if "weight" in name]
        if max(stated, default=0) > max(widths, default=math.inf):
            raise ValueError("its layers are not as wide as it says")
    for layer in design.convolutions:
        side = layer.output_side(side)
        if (
            not 0 < side**2 * max(layer.size**2 * channels, layer.channels) <= PATCH_VALUES
            or max(layer[1:]) > SIDE
        ):
            raise ValueError("a convolution is of an impossible size")
        channels = layer.channels
    if design.form not in get_args(Form) or ensemble.members > MEMBERS:
        raise ValueError("it is of an unknown kind")


def _check_scores(info: ModelInfo, scorer: Scorer) -> None:
    (state,) = (PIXELS,) if is_image(info.state_shape) else info.state_shape
    width = state + (math.prod(info.action_shape) if info.actions else 0)
    if {width} != {
        scorer.ensemble.architecture.input_width,
        len(scorer.ensemble.numbers["standardiser.mean"]),
    }:
        raise ValueError("it does not take the states that it says")
    with np.errstate(all="ignore"):
        scores = scorer(np.zeros((2, width), np.float32))
    for values in scorer.ensemble.numbers.values():
        if not np.isfinite(values).all():
            raise ValueError("some of its numbers are not finite")
    if not all(values.shape == (2,) and np.isfinite(values).all() for values in scores.values()):
        raise ValueError("it gives no scores")


def unpacked(data: bytes, name: str) -> ModelFile:
    size = int.from_bytes(data[:8], "little")
    if KEY.encode() not in data[8 : 8 + size] or data[8:9] != b"{":
        raise InvalidInput(f"{name} is not a keystate model. Give a file that `keystate model export` wrote.")
    with reading(name, Path(name)):
        numbers = safetensors.numpy.load(data)
        about = json.loads(json.loads(data[8 : 8 + size])["__metadata__"][KEY])
        manifest = Manifest(**stored_record(canonical_json(about["manifest"])))
        blobs = dict(
            zip(BLOBS, (about["architecture"].encode(), safetensors.numpy.save(numbers)), strict=True)
        )
        if manifest.kind != ModelInfo.kind or manifest.blobs != {key: digest_of(blobs[key]) for key in blobs}:
            raise ValueError("it fails its checksum")
        info = ModelInfo(**manifest.info, digest=digest_of(canonical_json(manifest.model_dump())))
        # These fail here, and not in every later call, for what the description cannot hold.
        boxes_of(info.mask)
        to_message(info, training_pb2.ModelInfo)
        scorer = Scorer.load(*blobs.values())
        _check_sizes(scorer)
        _check_scores(info, scorer)
    return ModelFile(info, manifest, blobs, scorer)


def read_model_file(path: Path) -> ModelFile:
    if path.stat().st_size > limits.MODEL_BYTES:
        raise TooLarge(
            f"A model takes at most {limits.MODEL_BYTES >> 30} GiB. Check that {path.name} is one."
        )
    return unpacked(path.read_bytes(), path.name)
