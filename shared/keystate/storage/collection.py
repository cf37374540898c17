"""Delete the artifacts that nothing refers to, while jobs go on. `holds.py` says why that is safe."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from typing import Protocol

from keystate.specs.base import DIGEST
from keystate.specs.jobs import canonical_json
from keystate.specs.runs import Collected
from keystate.storage.answers import ANSWERS
from keystate.storage.artifacts import key_for, stored_record
from keystate.storage.holds import CONDEMNED, HOLDS
from keystate.storage.store import Store

CALLS_AT_ONCE = 8


class Runs(Protocol):
    """What the collector needs from the orchestrator's records."""

    def wanted(self) -> Iterable[str]:
        """The digests that runs keep."""

    def oldest_start(self) -> float:
        """When the oldest unfinished run was submitted, by the store's clock. Infinite if there is none."""

    def forget_results(self, artifacts: Collection[str]) -> None: ...


def digests_in(data: bytes | None) -> set[str]:
    """By their form and not by field, so that no kind of record can have a reference overlooked."""
    return set(DIGEST.findall((data or b"").decode()))


def _reachable(roots: Iterable[str], references: Callable[[str], set[str]]) -> set[str]:
    found, frontier = set[str](), set(roots)
    while frontier:
        found |= frontier
        frontier = set[str]().union(*map(references, frontier)) - found
    return found


def _now(store: Store) -> float:
    store.write("collection/clock", b"")
    return store.listing("collection")["clock"].written


def _sizes(store: Store, folder: str) -> dict[str, int]:
    sizes = {f"sha256:{name}": stat.size for name, stat in store.listing(folder).items()}
    return {digest: size for digest, size in sizes.items() if DIGEST.fullmatch(digest)}


def _delete(store: Store, keys: Iterable[str]) -> None:
    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        list(pool.map(store.delete, keys))


def collect(store: Store, runs: Runs, *, keep_seconds: float, dry_run: bool = False) -> Collected:
    """One at a time. What was made or used within `keep_seconds`, or since an unfinished run began, stays."""
    cutoff = min(_now(store) - keep_seconds, runs.oldest_start())
    manifests, blobs = _sizes(store, "manifests"), _sizes(store, "blobs")

    known = {digest: set[str]() for digest in blobs.keys() - manifests.keys()}

    def references(digest: str) -> set[str]:
        if digest not in known and (data := store.read(key_for("manifests", digest))):
            stored_record(data)  # A later release may refer to things in a way that this one cannot see.
            known[digest] = digests_in(data)
        return known.get(digest, set())

    def in_records(keys: Iterable[str]) -> set[str]:
        return _reachable(set[str]().union(*(digests_in(store.read(key)) for key in keys)), references)

    def needed() -> set[str]:
        named = in_records(f"names/{key}" for key in store.listing("names"))
        return named | _reachable(runs.wanted(), references)

    def holds(*, fresh: bool) -> list[str]:
        found = store.listing(HOLDS).items()
        return [f"{HOLDS}/{key}" for key, stat in found if (stat.written >= cutoff) == fresh]

    unneeded = (manifests.keys() | blobs.keys()) - needed()
    dead = unneeded - in_records(holds(fresh=True))
    if not dry_run:
        try:
            store.write(CONDEMNED, canonical_json(list(dead)))
            dead -= in_records(holds(fresh=True))
            # Whatever refers goes before what it refers to, so a collection that is cut off breaks nothing.
            runs.forget_results(dead)
            answers = (key for key in store.listing(ANSWERS) if f"sha256:{key.partition('/')[0]}" in dead)
            _delete(store, [f"{ANSWERS}/{key}" for key in answers])
            graph = {digest: references(digest) & dead for digest in dead & manifests.keys()}
            for digest in reversed([*TopologicalSorter(graph).static_order()]):
                if digest in manifests:
                    store.delete(key_for("manifests", digest))
            _delete(store, [key_for("blobs", digest) for digest in dead & blobs.keys()])
        finally:
            store.delete(CONDEMNED)
        _delete(store, holds(fresh=False))

    def size(digests: Iterable[str]) -> int:
        return sum(manifests.get(digest, 0) + blobs.get(digest, 0) for digest in digests)

    return Collected(
        dry_run=dry_run,
        artifacts=len(dead & manifests.keys()),
        freed_bytes=size(dead),
        recent_bytes=size(unneeded - dead),
        needed_bytes=size((manifests.keys() | blobs.keys()) - unneeded),
    )
