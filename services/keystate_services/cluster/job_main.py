"""The program inside a cluster worker's job process: `python -m ... QUEUE FOLDER SCRATCH`."""

import logging
import sys
from functools import partial
from pathlib import Path

from keystate.cluster_settings import ClusterSettings
from keystate_services.cluster.cached_store import open_store
from keystate_services.runtime.logs import start_logging
from keystate_services.worker import FUNCTIONS, function_for, take_orders

log = logging.getLogger("keystate_services.cluster.job_main")


def _warm_up(queue: str) -> None:
    """A cluster's worker waits for jobs anyway, so it loads what they need beforehand."""
    import torch

    for kind in FUNCTIONS:
        function_for(kind)
    if torch.cuda.is_available():
        matrix = torch.ones(8, 8, device="cuda")
        (matrix @ matrix).cpu()
        log.info("Computing on %s", torch.cuda.get_device_name())
    else:
        log.log(
            logging.WARNING if queue == "gpu" else logging.INFO, "Computing on the CPU: no GPU is visible"
        )


if __name__ == "__main__":
    queue, folder, scratch = sys.argv[1], *map(Path, sys.argv[2:])
    settings = ClusterSettings.read()
    start_logging("job", settings.secrets(), logging.INFO)
    store = open_store(settings, folder, scratch, settings.patience_seconds)
    take_orders(store, settings, scratch, partial(_warm_up, queue))
