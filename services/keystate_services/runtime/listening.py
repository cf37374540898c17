"""Where a server may listen, whom it answers, and when it stops."""

import hmac
import ipaddress
import signal
import threading

from keystate.errors import InvalidInput, NotPossible


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def safe_address(address: str, token: str | None) -> tuple[str, int]:
    """The host and the port."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"{address!r} is not an address. Give HOST:PORT, such as 127.0.0.1:50051.")
    if not token and not is_loopback(host):
        raise NotPossible(
            f"Other machines can reach {host}, so the server needs a token. Set KEYSTATE_TOKEN."
        )
    return host, int(port)


def cannot_listen(address: str) -> NotPossible:
    return NotPossible(f"Cannot listen at {address}: it is in use, or not this machine's. Give another.")


def is_authorised(header: object, token: str | None) -> bool:
    return not token or hmac.compare_digest(str(header).encode(), f"Bearer {token}".encode())


def stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the handler may have interrupted `wait` while that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
