"""The folder of the one-machine mode, and the locks that keep it to one server.

Three file locks, all released by the kernel when their holder dies:

- `server`: held by the running server.
- `clients`: shared by every client. An idle server takes it alone before it exits, so none joins too late.
- `start`: held while someone looks for the server and, finding none, starts one.
"""

import fcntl
import json
import time
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Literal

from keystate.errors import NotPossible, Unavailable, needs_full_install

START_SECONDS = 120
_SERVER_PACKAGES = (
    "av",
    "cachetools",
    "grpc_health",
    "grpc_reflection",
    "gymnasium",
    "h5py",
    "jinja2",
    "matplotlib",
    "minari",
    "scipy",
    "threadpoolctl",
    "torch",
    "uvloop",
)


@dataclass(frozen=True)
class ServerCard:
    """How to reach the server. `on_demand` is false for one that `keystate serve` started."""

    address: str
    token: str | None
    pid: int
    on_demand: bool


def require_full_install() -> None:
    if not all(map(find_spec, _SERVER_PACKAGES)):
        raise needs_full_install("Running keystate on this machine")


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.store = root / "store"
        self.private = root / "server"
        # The server empties this folder, so it has a name that no folder of the user's will have.
        self.scratch = self.private / "keystate-scratch"
        self.log = self.private / "server.log"
        self._card = self.private / "address.json"
        try:
            for folder in (self.store, self.private):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._card.with_name("start.lock").touch()
        except OSError as error:
            raise NotPossible(
                f"Cannot keep data in {root}: {error.strerror}. Set KEYSTATE_HOME to a folder of your own."
            ) from None

    def lock(self, name: Literal["clients", "start"], *, shared: bool = False) -> IO[bytes]:
        """Wait for the lock. Closing the file releases it."""
        file = (self.private / f"{name}.lock").open("a+b")
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        return file

    def try_lock(self, name: Literal["clients", "server"]) -> IO[bytes] | None:
        file = (self.private / f"{name}.lock").open("a+b")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file

    def server_or_lock(self) -> ServerCard | IO[bytes]:
        """The running server's card or, if there is none, its lock. Call it holding the `start` lock."""
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            if lock := self.try_lock("server"):
                self.withdraw_card()
                return lock
            try:
                return ServerCard(**json.loads(self._card.read_bytes()))
            except FileNotFoundError:
                time.sleep(0.005)  # It is still starting, or already stopping.
        raise Unavailable(f"The server of {self.root} does not answer. See {self.log}.")

    def publish_card(self, card: ServerCard) -> None:
        draft = self._card.with_suffix(".draft")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(asdict(card)))
        draft.replace(self._card)

    def withdraw_card(self) -> None:
        self._card.unlink(missing_ok=True)
