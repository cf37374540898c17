"""The calls that every kind of named artifact answers."""

from typing import Any, Generic

from keystate.storage.artifacts import InfoT
from keystate.storage.names import Names
from keystate.v1.common_pb2 import Deleted, Deletion, Lookup, Naming, Page
from keystate.wire import M, to_message
from keystate_services.runtime.rpc import page_of, still_there


class NamedCalls(Generic[InfoT, M]):
    def __init__(self, names: Names[InfoT], message: type[M]) -> None:
        self._names, self._message = names, message

    def get(self, request: Lookup) -> M:
        return to_message(self._names.get(request.reference), self._message)

    def name(self, request: Naming) -> M:
        return to_message(self._names.set(request.name, request.digest), self._message)

    def delete(self, request: Deletion) -> Deleted:
        self._names.delete(request.name)
        return Deleted()

    def page(self, request: Page) -> dict[str, Any]:
        """The fields of a list reply."""
        names, token = page_of(self._names.all(), request)
        items = [to_message(info, self._message) for info in still_there(names, self._names.get)]
        return {"items": items, "next_page_token": token}
