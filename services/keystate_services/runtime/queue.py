"""The interface between the orchestrator and whatever runs its jobs."""

from collections.abc import Callable
from typing import Annotated, Literal, Protocol

from pydantic import Field

from keystate.specs.base import Spec
from keystate.specs.jobs import Job, JobResult, Queue
from keystate.specs.runs import Failure


class Progressed(Spec):
    event: Literal["progressed"] = "progressed"
    done: float


class Finished(Spec):
    event: Literal["finished"] = "finished"
    result: JobResult


class Failed(Spec):
    """The job raised an error, and would again."""

    event: Literal["failed"] = "failed"
    failure: Failure


class Lost(Spec):
    """The job's process died. Another attempt may succeed."""

    event: Literal["lost"] = "lost"
    cause: str


Event = Annotated[Progressed | Finished | Failed | Lost, Field(discriminator="event")]
Listener = Callable[[Event], None]


class JobQueue(Protocol):
    """Delivers and runs jobs, and no more: retries and committing results are the orchestrator's."""

    def submit(self, job: Job, queue: Queue, listener: Listener) -> Callable[[], None]:
        """Queue one attempt, and return a function that stops it.

        `listener` is called from another thread: with progress, then with one event of another kind. After
        a stop, it may or may not be called again.
        """

    def close(self) -> None:
        """Stop every attempt."""
