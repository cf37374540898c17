"""Join the server of a home, starting it if need be."""

import subprocess
import sys
import threading
from pathlib import Path
from typing import IO

from keystate.errors import Unavailable
from keystate.home import Home, ServerCard, require_full_install

LOG_BYTES = 10 * 2**20


class Membership:
    """Keeps the home's server from leaving for as long as it is open."""

    def __init__(self, root: Path) -> None:
        self._home = Home(root)
        self._presence = self._home.lock("clients", shared=True)

    def locate(self) -> tuple[str, str | None]:
        """The server's address and token."""
        with self._home.lock("start"):
            found = self._home.server_or_lock()
            if not isinstance(found, ServerCard):
                with found:
                    self._start(found)
                found = self._home.server_or_lock()
            if not isinstance(found, ServerCard):
                found.close()
                last_words = self._home.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(f"The local server did not start: {last_words} See {self._home.log}.")
        return found.address, found.token

    def _start(self, server_lock: IO[bytes]) -> None:
        require_full_install()
        log, descriptor = self._home.log, server_lock.fileno()
        if log.exists() and log.stat().st_size > LOG_BYTES:
            log.replace(log.with_suffix(".old"))
        # -P keeps the working folder, and any file in it named like a module, off the import path.
        command = [sys.executable, "-P", "-m", "keystate_services.server", str(self._home.root)]
        with log.open("ab") as output:
            server = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[descriptor],
                start_new_session=True,
            )
        threading.Thread(target=server.wait, daemon=True).start()

    def close(self) -> None:
        self._presence.close()
