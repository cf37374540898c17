"""One channel to one address, and what its errors mean."""

import re
from pathlib import Path
from typing import Any

import grpc

from keystate.errors import KeystateError, Overloaded, Unavailable, error_with_code
from keystate.wire import CHANNEL_OPTIONS, OVERLOADED, OWN_ERROR

# A proxy reports a service that died in mid-reply by resetting the stream, which gRPC calls INTERNAL.
_BROKEN_STREAM = re.compile("RST_STREAM|Stream removed")
_GRPCS_OWN_LIMIT = "Concurrent RPC limit exceeded"
_HANDSHAKE = re.compile("handshake|certificate|peer name|hostname verification|ssl", re.IGNORECASE)


def own_mark(error: grpc.RpcError) -> object:
    """Set if keystate or its proxy wrote the error, and so is there."""
    trailers: Any = error.trailing_metadata() or ()
    return next((value for key, value in trailers if key == OWN_ERROR), None)


class Link:
    """`api` is `grpc`, or `grpc.aio`."""

    def __init__(self, address: str, token: str | None, ca_file: Path | None, api: Any = grpc) -> None:
        self._address = address
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        options = [
            *CHANNEL_OPTIONS,
            # A proxy set for the web must not see the token, and a new link must not inherit a back-off.
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        self._secure = address.lower().startswith("https://")
        target = re.sub(r"^https?://|/$", "", address, flags=re.IGNORECASE)
        if self._secure:
            trusted = grpc.ssl_channel_credentials(ca_file.read_bytes() if ca_file else None)
            self.channel = api.secure_channel(target, trusted, options)
        else:
            self.channel = api.insecure_channel(target, options)
        self._stubs: dict[type, object] = {}

    def method(self, stub: type, name: str) -> Any:
        if stub not in self._stubs:
            self._stubs[stub] = stub(self.channel)
        return getattr(self._stubs[stub], name)

    def explain(self, error: grpc.RpcError) -> KeystateError:
        details = error.details() or error.code().name
        broken = error.code() == grpc.StatusCode.UNAVAILABLE or _BROKEN_STREAM.search(details)
        if own_mark(error) == OVERLOADED or details.startswith(_GRPCS_OWN_LIMIT):
            return Overloaded(details)
        if own_mark(error) or not broken:
            return error_with_code(error.code().name, details)
        if self._secure and _HANDSHAKE.search(details):
            return Unavailable(
                f"TLS with {self._address} failed. Check that it uses TLS, that its certificate is for that "
                "host, and that KEYSTATE_CA_FILE names the authority that signed it."
            )
        return Unavailable(
            f"No keystate server answers at {self._address}. Start one with `keystate serve`, or check "
            "KEYSTATE_ADDRESS, which begins with https:// for TLS."
        )
