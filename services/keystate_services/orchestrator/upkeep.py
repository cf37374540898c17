"""What runs keep in the store, and collecting the rest."""

import math
import threading
from collections.abc import Collection, Iterator

from keystate.errors import Unavailable
from keystate.specs.results import REPORTED
from keystate.specs.runs import Collected, CollectOptions
from keystate.storage.collection import collect
from keystate.storage.store import Store
from keystate_services.orchestrator.graph import Graph
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.orchestrator.plans import plan


class Upkeep:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store, self._ledger = store, ledger
        self._collecting = threading.Lock()

    def collect(self, options: CollectOptions) -> Collected:
        if not self._collecting.acquire(blocking=False):
            raise Unavailable("Storage is being collected already. Try again when that has ended.")
        try:
            if not options.dry_run:
                self._ledger.forget_old_requests()
            return collect(self._store, self, keep_seconds=60 * options.keep_minutes, dry_run=options.dry_run)
        finally:
            self._collecting.release()

    def wanted(self) -> Iterator[str]:
        for entry in self._ledger.entries():
            if entry.run.result and entry.resolved.task.makes in REPORTED:
                yield entry.run.result
                yield from self._steps_of(Graph(plan(entry.resolved.task)))

    def _steps_of(self, graph: Graph) -> Iterator[str]:
        """What the run's jobs made, so that a larger study can still reuse it."""
        yield from graph.given
        while ready := graph.ready():
            for node, job in ready.items():
                graph.take(node)
                if result := self._ledger.result(job.key):
                    graph.results[node] = result
                    yield result.artifact

    def oldest_start(self) -> float:
        return min(self._ledger.unfinished().values(), default=math.inf)

    def forget_results(self, artifacts: Collection[str]) -> None:
        self._ledger.forget_results(artifacts)
