"""A graph of jobs, and how far one run has come through it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from keystate.specs.jobs import Job, JobResult, JobSpec


@dataclass(frozen=True, eq=False)
class Node:
    """An input is a digest, or the node that will make it. `cost` weighs the node in the progress bar."""

    spec: JobSpec
    inputs: Mapping[str, "str | Node"]
    cost: float = 1.0

    def needs(self) -> list["Node"]:
        return [source for source in self.inputs.values() if isinstance(source, Node)]


def _walk(node: Node, seen: set[Node]) -> Iterator[Node]:
    if node not in seen:
        seen.add(node)
        for source in node.needs():
            yield from _walk(source, seen)
        yield node


class Graph:
    def __init__(self, last: Node) -> None:
        self._last = last
        self.nodes = list(_walk(last, set()))
        self.results: dict[Node, JobResult] = {}
        self.given = {each for node in self.nodes for each in node.inputs.values() if isinstance(each, str)}
        self._untaken = {node: node.needs() for node in self.nodes}

    def ready(self) -> dict[Node, Job]:
        """The nodes, not yet taken, whose inputs have all been made. Only now is a job's key known."""
        return {
            node: node.spec.job(self._digests(node))
            for node, needs in self._untaken.items()
            if all(source in self.results for source in needs)
        }

    def take(self, node: Node) -> None:
        del self._untaken[node]

    def _digests(self, node: Node) -> dict[str, str]:
        return {
            name: self.results[source].artifact if isinstance(source, Node) else source
            for name, source in node.inputs.items()
        }

    @property
    def result(self) -> str | None:
        return self.results[self._last].artifact if self._last in self.results else None

    def progress(self, running: Mapping[Node, float]) -> float:
        done = sum(
            node.cost * (1.0 if node in self.results else running.get(node, 0.0)) for node in self.nodes
        )
        return done / sum(node.cost for node in self.nodes)

    def work_seconds(self) -> float:
        """For how long at least one job was computing."""
        total = reached = 0.0
        for result in sorted(self.results.values(), key=lambda result: result.started):
            total += max(0.0, result.finished - max(result.started, reached))
            reached = max(reached, result.finished)
        return total
