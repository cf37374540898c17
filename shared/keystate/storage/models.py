"""Models: the one loader that training, scoring and evaluation share."""

from keystate.core.scorer import Scorer
from keystate.specs.results import FitInfo, ModelInfo
from keystate.storage.artifacts import Artifacts, Draft

_BLOBS = ("architecture.json", "numbers.safetensors")


def add_scorer(draft: Draft, scorer: Scorer) -> None:
    for name, data in zip(_BLOBS, scorer.dump(), strict=True):
        draft.file(name).write_bytes(data)


def read_scorer(artifacts: Artifacts, digest: str, kind: type[ModelInfo | FitInfo] = ModelInfo) -> Scorer:
    return Scorer.load(*(artifacts.blob(digest, kind, name) for name in _BLOBS))
