"""Learn a reward, and which states mattered, from preferences between trajectory segments."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keystate.client.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    # Lazily, so that `keystate.core` and `keystate --help` do not load gRPC.
    if name == "Client":
        from keystate.client.client import Client

        return Client
    raise AttributeError(f"module 'keystate' has no attribute {name!r}")
