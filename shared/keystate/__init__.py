"""Learn a reward, and which states mattered, from preferences between trajectory segments."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keystate.client.aio import AsyncClient
    from keystate.client.client import Client
    from keystate.client.model import Model
    from keystate.client.scores import Scores

__all__ = ["AsyncClient", "Client", "Model", "Scores"]
_MODULES = {"AsyncClient": "aio", "Client": "client", "Model": "model", "Scores": "scores"}


def __getattr__(name: str) -> object:
    # Lazily, so that `keystate.core` and `keystate --help` do not load gRPC.
    if name in _MODULES:
        return getattr(import_module(f"keystate.client.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'keystate' has no attribute {name!r}")
