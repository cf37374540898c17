"""`keystate serve`."""

from typing import Annotated

from cyclopts import Parameter

from keystate.cli.session import JsonFlag, emit
from keystate.home import require_full_install
from keystate.settings import Settings


def serve(
    *,
    address: Annotated[
        str, Parameter(help="HOST:PORT to listen at. Port 0 picks a free one.")
    ] = "127.0.0.1:50051",
    as_json: JsonFlag = False,
) -> None:
    require_full_install()
    from keystate_services import server

    settings = Settings.read()

    def announce(address: str) -> None:
        fields = {"address": address, "home": str(settings.home)}
        emit(fields, f"Serving {settings.home} at {address}", as_json=as_json)

    server.serve(settings, address, announce)
