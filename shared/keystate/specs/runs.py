"""The orchestrator's records: the state of a run, and a collection of what runs have left behind."""

from datetime import datetime
from typing import Literal

from pydantic import Field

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


class CollectOptions(Spec):
    keep_minutes: int = Field(
        24 * 60, ge=1, lt=2**32, description="Keep whatever was made or used this recently, too."
    )
    dry_run: bool = Field(False, description="Say what would be deleted, and delete nothing.")


class Collected(Spec):
    """Of the bytes that stay, names or runs refer to the `needed`, and the `recent` will go another time."""

    dry_run: bool
    artifacts: int
    freed_bytes: int
    recent_bytes: int
    needed_bytes: int
