"""Policies: one stack for each seed."""

from keystate.specs.results import EvaluationInfo, PoliciesInfo
from keystate.storage.artifacts import Artifacts, Draft


def blob_name(seed: int) -> str:
    return f"seed-{seed}.safetensors"


def add_policies(draft: Draft, seed: int, stack: bytes) -> None:
    draft.file(blob_name(seed)).write_bytes(stack)


def read_policies(
    artifacts: Artifacts, digest: str, seed: int, kind: type[PoliciesInfo | EvaluationInfo] = PoliciesInfo
) -> bytes:
    return artifacts.blob(digest, kind, blob_name(seed))
