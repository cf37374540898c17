"""Read a paged list as one sequence."""

from collections.abc import Iterator

from keystate.client.connection import Connection
from keystate.v1.common_pb2 import Page
from keystate.wire import S, from_message


def listed(connection: Connection, stub: type, method: str, kind: type[S]) -> Iterator[S]:
    token = ""
    while True:
        page = connection.call(stub, method, Page(page_token=token))
        yield from (from_message(item, kind) for item in page.items)
        if not (token := page.next_page_token):
            return
