"""Models: the one loader that training, scoring and evaluation share."""

from keystate.core.scorer import Scorer
from keystate.specs.results import FitInfo, ModelInfo
from keystate.storage.artifacts import Artifacts, Draft

BLOBS = ("architecture.json", "numbers.safetensors")


def add_scorer(draft: Draft, scorer: Scorer) -> None:
    for name, data in zip(BLOBS, scorer.dump(), strict=True):
        draft.file(name).write_bytes(data)


def model_files(
    artifacts: Artifacts, digest: str, kind: type[ModelInfo | FitInfo] = ModelInfo
) -> list[bytes]:
    """What `Scorer.load` takes."""
    blobs = artifacts.manifest(digest, kind).blobs
    return [artifacts.content(blobs[name]) for name in BLOBS]


def read_scorer(artifacts: Artifacts, digest: str, kind: type[ModelInfo | FitInfo] = ModelInfo) -> Scorer:
    return Scorer.load(*model_files(artifacts, digest, kind))
