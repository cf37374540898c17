"""How writers and the collector keep out of each other's way, with no lock.

Whoever is about to rely on something stored writes a hold, and then reads the list of the condemned. The
collector writes that list, and then reads the holds. So at least one of the two sees the other.
"""

import json
import uuid
from collections.abc import Collection

from keystate.errors import Unavailable
from keystate.specs.jobs import canonical_json
from keystate.storage.store import Store

HOLDS, CONDEMNED = "holds", "collection/condemned"


def hold(store: Store, digests: Collection[str]) -> None:
    """Whichever of these blobs and manifests exist once this has returned will not be collected soon."""
    store.write(f"{HOLDS}/{uuid.uuid4().hex}", canonical_json(list(digests)))
    condemned = store.read(CONDEMNED)
    if condemned and not set(digests).isdisjoint(json.loads(condemned)):
        raise Unavailable("Unused data is being collected, and this needs some of it.")
