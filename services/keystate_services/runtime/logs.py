"""Logs. Each line says which run and job it is about, and none shows a secret."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from urllib.parse import quote

_SUBJECT: ContextVar[Mapping[str, object]] = ContextVar("subject", default=MappingProxyType({}))


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Add fields to every line that this thread logs meanwhile."""
    token = _SUBJECT.set({**_SUBJECT.get(), **fields})
    try:
        yield
    finally:
        _SUBJECT.reset(token)


class JsonLines(logging.Formatter):
    def __init__(self, component: str, secrets: Iterable[str]) -> None:
        super().__init__()
        self._component = component
        spellings = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""))}
        self._secrets = sorted(spellings, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "component": self._component}
        return json.dumps({**line, **_SUBJECT.get(), "message": text})


def start_logging(component: str, secrets: Iterable[str] = (), level: int = logging.WARNING) -> None:
    """To standard error. `level` is that of keystate's own lines: libraries give only warnings."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(component, secrets))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("keystate_services").setLevel(level)
    # It reports each retry of a store that is away, which keystate reports once.
    logging.getLogger("urllib3").setLevel(logging.ERROR)
