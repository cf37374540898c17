"""Rankings that users bring to a study."""

import numpy as np

from keystate.errors import InvalidInput
from keystate.specs.results import UploadInfo
from keystate.storage.artifacts import Artifacts
from keystate.values import check_numbers


def read_ranking(artifacts: Artifacts, upload: str, steps: int, name: str = "") -> np.ndarray:
    blobs = artifacts.manifest(upload, UploadInfo).blobs
    try:
        (blob,) = blobs.values()
        scores = artifacts.array(blob)
    except (ValueError, OSError):
        raise InvalidInput(f"The ranking {name} must be one .npy array of numbers. Save it again.") from None
    if scores.size != steps or steps not in scores.shape:
        raise InvalidInput(
            f"The ranking {name} has the shape {scores.shape}, and the dataset {steps:,} steps. "
            "Give one score for each step, in the order of `keystate score`."
        )
    check_numbers(scores.ravel(), f"The scores of {name}")
    return np.asarray(scores, np.float64).ravel()
