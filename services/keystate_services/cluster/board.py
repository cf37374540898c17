"""What the orchestrator and the workers tell each other through Redis, beside Celery's messages.

A job, by its key, has at most one of three entries:

- a *ticket*, while it is queued. A message is good only with the current ticket, and only once, so Celery
  may deliver it any number of times;
- a *lease*, while it runs. Its worker renews it, and stops the job when it has been withdrawn;
- an *ending*, until the orchestrator has seen it.

All of it may vanish. The *epoch* is then new, which tells a worker that its lease was lost, not withdrawn.
"""

import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from keystate.cluster_settings import ClusterSettings
from keystate.specs.base import Spec
from keystate.specs.jobs import Queue
from keystate_services.cluster.broker import PREFIX, PRIORITIES, SOCKET_SECONDS, Lane, redis_url
from keystate_services.runtime.queue import EVENTS, Event

QUEUES: tuple[Queue, ...] = get_args(Queue)
LANES = [Lane(*each) for each in product(QUEUES, PRIORITIES)]
TICKETS, LEASES, ENDINGS, EPOCH, BELL = _KEYS = [
    PREFIX + name for name in ("tickets", "leases", "endings", "epoch", "bell")
]
# Without the prefix, since orchestrators of two versions share one store.
LEADER = "keystate:orchestrator"

_NAMES = "local tickets, leases, endings, epoch, bell = unpack(KEYS)\n"
_OFFER = """
local key, ticket = unpack(ARGV)
if redis.call('HEXISTS', leases, key) + redis.call('HEXISTS', endings, key) > 0 then return false end
redis.call('HSET', tickets, key, ticket)
return ticket"""
_CLAIM = """
local key, lease, new_epoch = unpack(ARGV)
if redis.call('HGET', tickets, key) ~= cjson.decode(lease).ticket then return false end
redis.call('HDEL', tickets, key)
redis.call('HSET', leases, key, lease)
redis.call('SET', epoch, new_epoch, 'NX')
return redis.call('GET', epoch)"""
_RENEW = """
local key, lease, new_epoch, known_epoch, ending = unpack(ARGV)
redis.call('SET', epoch, new_epoch, 'NX')
local current_epoch, held = redis.call('GET', epoch), redis.call('HGET', leases, key)
if held then
  if cjson.decode(held).ticket ~= cjson.decode(lease).ticket then return false end
elseif current_epoch == known_epoch or redis.call('HEXISTS', endings, key) == 1 then
  return false
end
redis.call('HDEL', tickets, key)
if ending == '' then
  redis.call('HSET', leases, key, lease)
else
  redis.call('HDEL', leases, key)
  redis.call('HSET', endings, key, ending)
  redis.call('LPUSH', bell, '')
  redis.call('LTRIM', bell, 0, 0)
end
return current_epoch"""
_LEAD = """
local leader, name, milliseconds = KEYS[1], unpack(ARGV)
if (redis.call('GET', leader) or name) ~= name then return false end
return redis.call('SET', leader, name, 'PX', milliseconds)"""
# By Redis's clock, so that no two machines' clocks are ever compared.
_ATTEND = """
local workers, name, seconds = KEYS[1], unpack(ARGV)
local now = tonumber(redis.call('TIME')[1])
if name ~= '' then redis.call('ZADD', workers, now + seconds, name) end
redis.call('ZREMRANGEBYSCORE', workers, '-inf', now)
return redis.call('ZCARD', workers)"""


class Lease(Spec):
    """`beat` rises with each renewal."""

    ticket: str
    worker: str
    beat: int = 0
    done: float = 0.0


@dataclass(frozen=True)
class View:
    """The board at one `time`, by `time.monotonic`. `backlog` counts Celery's messages, good or not."""

    time: float
    leases: dict[str, Lease]
    endings: dict[str, Event]
    workers: dict[Queue, int]
    backlog: dict[Lane, int]


def _workers_key(queue: Queue) -> str:
    return f"{PREFIX}workers:{queue}"


class Board:
    """Every call raises `RedisError` while Redis is away."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._lease_seconds = settings.lease_seconds
        self._redis: Any = Redis.from_url(
            redis_url(settings),
            decode_responses=True,
            socket_timeout=SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )

    def _script(self, source: str, *arguments: str) -> str | None:
        reply: str | None = self._redis.eval(_NAMES + source, len(_KEYS), *_KEYS, *arguments)
        return reply

    # The orchestrator's side.

    def lead(self, name: str) -> bool:
        """Become or stay the one orchestrator, for the length of a lease."""
        return bool(self._redis.eval(_LEAD, 1, LEADER, name, round(1000 * self._lease_seconds)))

    def resign(self, name: str) -> None:
        self._redis.eval(_LEAD, 1, LEADER, name, 1)

    def view(self) -> View:
        with self._redis.pipeline() as together:
            together.hgetall(LEASES).hgetall(ENDINGS)
            for queue in QUEUES:
                together.eval(_ATTEND, 1, _workers_key(queue), "", 0)
            for lane in LANES:
                together.llen(lane.key)
            leases, endings, *counts = together.execute()
        return View(
            time.monotonic(),
            {key: Lease.model_validate_json(lease) for key, lease in leases.items()},
            {key: EVENTS.validate_json(ending) for key, ending in endings.items()},
            dict(zip(QUEUES, counts, strict=False)),
            dict(zip(LANES, counts[len(QUEUES) :], strict=True)),
        )

    def offer(self, key: str) -> str | None:
        """A new ticket, which voids any earlier one. None if a worker has the job already."""
        return self._script(_OFFER, key, uuid.uuid4().hex)

    def withdraw(self, keys: Collection[str]) -> None:
        if keys:
            with self._redis.pipeline() as together:
                together.hdel(TICKETS, *keys).hdel(LEASES, *keys).hdel(ENDINGS, *keys).execute()

    def void_tickets(self) -> None:
        self._redis.delete(TICKETS)

    def wait_for_an_ending(self, seconds: float) -> None:
        self._redis.brpop([BELL], seconds)

    # The workers' side.

    def attend(self, queue: Queue, name: str, *, staying: bool = True) -> None:
        """Say that the queue is served, for the length of a lease."""
        self._redis.eval(_ATTEND, 1, _workers_key(queue), name, self._lease_seconds * staying)

    def backlog(self, queue: Queue) -> int:
        return sum(self._redis.llen(lane.key) for lane in LANES if lane.queue == queue)

    def claim(self, key: str, lease: Lease) -> str | None:
        """The epoch, if the lease's ticket was good."""
        return self._script(_CLAIM, key, lease.model_dump_json(), uuid.uuid4().hex)

    def renew(self, key: str, lease: Lease, epoch: str, ending: Event | None = None) -> str | None:
        """The epoch, if the job is still this worker's. An `ending` gives the lease up."""
        last = ending.model_dump_json() if ending else ""
        return self._script(_RENEW, key, lease.model_dump_json(), uuid.uuid4().hex, epoch, last)
