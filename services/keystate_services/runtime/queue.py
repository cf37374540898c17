"""The interface between the orchestrator and whatever runs its jobs."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Literal, Protocol

from pydantic import Field, TypeAdapter

from keystate.specs.base import Spec
from keystate.specs.jobs import Job, JobResult, Queue
from keystate.specs.runs import Failure
from keystate_services.runtime.logs import about


class Order(Spec):
    """One attempt at a job. `run` is the id of the first run that wanted it."""

    job: Job
    queue: Queue
    run: str
    attempt: int = 1

    def logged(self) -> AbstractContextManager[None]:
        return about(run=self.run, job=self.job.key, kind=self.job.kind, attempt=self.attempt)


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
    """The job's process died, or it was `interrupted` through no fault of its own. It may succeed yet."""

    event: Literal["lost"] = "lost"
    cause: str
    interrupted: bool = False


Event = Annotated[Progressed | Finished | Failed | Lost, Field(discriminator="event")]
EVENTS: TypeAdapter[Event] = TypeAdapter(Event)
Listener = Callable[[Event], None]


class JobQueue(Protocol):
    """Delivers and runs jobs, and no more: retries and committing results are the orchestrator's."""

    obstacle: str | None
    """Why no job can start, if that is so."""

    def submit(self, order: Order, listener: Listener) -> Callable[[], None]:
        """Queue one attempt, and return a function that stops it.

        `listener` is called from another thread: with progress, then with one event of another kind. After
        a stop, it may or may not be called again.
        """

    def close(self) -> None:
        """Call no more listeners. Jobs stop, unless their workers can hand them to the next orchestrator."""
