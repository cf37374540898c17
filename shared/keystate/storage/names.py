"""Names: movable pointers to artifacts. Each kind has its own, and only its owning service sets them."""

import difflib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic

from keystate.errors import InvalidInput, NotFound
from keystate.specs.base import Digest, Name, Spec, is_name
from keystate.specs.jobs import canonical_json
from keystate.specs.results import ModelInfo
from keystate.storage.artifacts import FORMAT_VERSION, Artifacts, InfoT, stored_record
from keystate.storage.holds import hold

_LIST_COMMANDS = {
    "dataset": "dataset list",
    "preferences": "prefs list",
    "survey": "prefs list",
    "model": "model list",
}
# Scoring may go by what a model's name meant this long ago. So whoever changes one waits as long, and no
# call that begins afterwards gets the old model, from any replica.
STALE_SECONDS = 0.25


class Pointer(Spec):
    format: int = FORMAT_VERSION
    name: Name
    digest: Digest


class Names(Generic[InfoT]):
    def __init__(self, artifacts: Artifacts, kind: type[InfoT]) -> None:
        self._artifacts, self._kind = artifacts, kind
        self._folder = f"names/{kind.kind}"

    def _key(self, name: str) -> str:
        # In hexadecimal, since a name may hold slashes and some file systems ignore letter case.
        return f"{self._folder}/{name.encode().hex()}"

    @contextmanager
    def _changing(self, name: str) -> Iterator[None]:
        may_be_in_use = self._kind is ModelInfo and self._artifacts.store.exists(self._key(name))
        yield
        if may_be_in_use:
            time.sleep(STALE_SECONDS)

    def set(self, name: str, digest: str) -> InfoT:
        pointer = Pointer.checked(name=name, digest=digest)
        hold(self._artifacts.store, [digest])
        info = self._artifacts.info(digest, self._kind)
        with self._changing(name):
            self._artifacts.store.write(self._key(name), canonical_json(pointer.model_dump()))
        return info.model_copy(update={"name": name})

    def delete(self, name: str) -> None:
        """The artifact stays, under its digest, until it is collected. Does nothing for an unknown name."""
        if not is_name(name):
            raise InvalidInput(f"{name!r:.130} is not a name, and only names can be deleted.")
        with self._changing(name):
            self._artifacts.store.delete(self._key(name))

    def has(self, name: str) -> bool:
        return is_name(name) and self._artifacts.store.exists(self._key(name))

    def all(self) -> list[str]:
        return [bytes.fromhex(key).decode() for key in self._artifacts.store.listing(self._folder)]

    def get(self, reference: str) -> InfoT:
        """The artifact with this name or digest."""
        if reference.startswith("sha256:"):
            return self._artifacts.info(reference, self._kind)
        data = self._artifacts.store.read(self._key(reference)) if is_name(reference) else None
        if data is None:
            similar = difflib.get_close_matches(reference[:128], self.all(), n=1)
            command = _LIST_COMMANDS[self._kind.kind]
            remedy = f"Did you mean {similar[0]!r}?" if similar else f"`keystate {command}` shows the names."
            raise NotFound(f"Unknown {self._kind.kind} name {reference!r:.130}. {remedy}")
        info = self._artifacts.info(stored_record(data)["digest"], self._kind)
        return info.model_copy(update={"name": reference})
