"""Prometheus metrics, and the port that gives them to whoever has the token."""

import socket
import threading
from collections import Counter as Tally
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from keystate.specs.jobs import Queue
from keystate_services.cluster.broker import Lane
from keystate_services.runtime.listening import cannot_listen, is_authorised, safe_address
from keystate_services.runtime.queue import Event, Finished, Order

CALLS = Counter("keystate_calls", "gRPC calls that have ended.", ["method", "code"])
CALL_SECONDS = Histogram(
    "keystate_call_seconds",
    "How long gRPC calls took.",
    ["method"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)
JOBS = Gauge("keystate_jobs", "Jobs by the queue that they were sent to.", ["queue", "state"])
DEMAND = Gauge("keystate_demand", "Queued plus running jobs that a queue's workers could have.", ["queue"])
WORKERS = Gauge("keystate_workers", "Workers that are taking jobs.", ["queue"])
ATTEMPTS = Counter("keystate_attempts", "Attempts at jobs that have ended.", ["kind", "outcome"])
JOB_SECONDS = Counter("keystate_job_seconds", "Time spent on jobs that finished.", ["kind"])


def count_call(method: str, code: str, seconds: float) -> None:
    CALLS.labels(method, code).inc()
    CALL_SECONDS.labels(method).observe(seconds)


def count_ending(order: Order, ending: Event) -> None:
    ATTEMPTS.labels(order.job.kind, ending.event).inc()
    if isinstance(ending, Finished):
        JOB_SECONDS.labels(order.job.kind).inc(max(0, ending.result.finished - ending.result.started))


def show_jobs(jobs: Iterable[tuple[Queue, Lane | None, bool]], workers: Mapping[Queue, int]) -> None:
    """From each job's own queue, where it was sent, and whether it is running."""
    tally = Tally((own, lane.queue if lane else own, running) for own, lane, running in jobs)
    for queue, count in workers.items():
        WORKERS.labels(queue).set(count)
        for state, running in (("queued", False), ("running", True)):
            JOBS.labels(queue, state).set(sum(tally[own, queue, running] for own in workers))
        # A job that waits on the other queue counts here too, or no worker would ever be started for it.
        DEMAND.labels(queue).set(
            sum(
                number
                for (own, sent_to, running), number in tally.items()
                if sent_to == queue or (own == queue and not running)
            )
        )


def serve_metrics(address: str, token: str | None) -> None:
    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if is_authorised(self.headers.get("Authorization"), token):
                super().do_GET()
            else:
                self.send_error(HTTPStatus.UNAUTHORIZED, "Send the metrics token as a bearer token")

    host, port = safe_address(address, token)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host.strip("[]"), port), Handler)
    except OSError:
        raise cannot_listen(address) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
