"""The state of a run."""

from datetime import datetime
from typing import Literal

from keystate.specs.base import Spec
from keystate.specs.requests import RunRequest

State = Literal["running", "succeeded", "failed", "cancelled"]


class Failure(Spec):
    """`code` is the name of a gRPC status."""

    code: str
    message: str


class Run(Spec):
    id: str
    kind: str
    request: RunRequest
    detached: bool
    state: State = "running"
    created: datetime
    finished: datetime | None = None
    progress: float = 0.0
    activity: str = ""
    jobs: int
    jobs_computed: int = 0
    jobs_reused: int = 0
    work_seconds: float = 0.0
    result: str | None = None
    error: Failure | None = None
