"""The web server behind `keystate label`. It keeps nothing: all that matters is with the services."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from keystate.client.aio import AsyncClient
from keystate.errors import KeystateError, NotPossible
from keystate.settings import Settings
from keystate.specs.results import DatasetInfo, Span
from keystate.specs.surveys import PageOptions, SurveyInfo
from keystate_services.page.api import Api
from keystate_services.page.guard import add_headers, guard
from keystate_services.runtime.listening import cannot_listen, is_loopback, safe_address

STATIC = Path(__file__).with_name("static")
OWN_PORTS = range(20_000, 30_000)
REQUEST_BYTES, DRAIN_SECONDS = 2**18, 2
ANY_STEP = Span(episode=0, start=0, length=1)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError:
        raise cannot_listen(f"{host}:{port}") from None


def _listen_at_own_port(host: str, survey: SurveyInfo) -> socket.socket:
    """The same one each time if it is free, so that open windows carry on after a restart."""
    with suppress(NotPossible):
        return _listen(host, OWN_PORTS[int(survey.digest[-8:], 16) % len(OWN_PORTS)])
    return _listen(host, 0)


async def _check(client: AsyncClient, dataset: DatasetInfo, options: PageOptions) -> None:
    if options.actions and not dataset.has_actions:
        raise NotPossible("The dataset has no actions. Leave out --actions.")
    if options.model:
        await client.model(options.model)
    if options.env:
        await client.clip(dataset.digest, ANY_STEP, env=options.env)


def _application(api: Api, secret: str, remedy: str) -> web.Application:
    async def index(request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    # It would print a traceback for each request that is not HTTP, as when someone types https.
    logging.getLogger("aiohttp.server").disabled = True
    application = web.Application(middlewares=[guard(secret, remedy)], client_max_size=REQUEST_BYTES)
    application.add_routes([web.get("/", index), web.static("/static", STATIC), *api.routes()])
    application.on_response_prepare.append(add_headers)
    return application


async def _warm_up(client: AsyncClient, survey: SurveyInfo, env: str | None) -> None:
    """Have a worker load what it draws with, while the person is still typing their name."""
    with suppress(KeystateError):
        await client.clip(survey.dataset, ANY_STEP.model_copy(update={"length": 2}), env=env)


async def serve(
    dataset: str,
    name: str,
    options: PageOptions,
    host: str,
    port: int | None,
    on_ready: Callable[[SurveyInfo, str], None],
) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` gets the page's link."""
    settings, host = Settings.read(), f"[{host.strip('[]')}]" if ":" in host else host
    token = settings.label_token or (None if is_loopback(host) else settings.token)
    safe_address(f"{host}:{port or 0}", secret := token.get_secret_value() if token else None)
    # First, so that a port in use leaves no new survey behind.
    listener = None if port is None else _listen(host, port)
    async with AsyncClient() as client:
        await _check(client, data := await client.dataset(dataset), options)
        survey = await client.surveys.open(data.digest, name=name, length=options.length)
        listener = listener or _listen_at_own_port(host, survey)
        api = Api(client, survey, data.episodes, options)
        remedy = (
            "Enter this page's token." if secret else "Open the whole link that `keystate label` printed."
        )
        runner = web.AppRunner(
            _application(api, secret or survey.key, remedy), shutdown_timeout=DRAIN_SECONDS, access_log=None
        )
        await runner.setup()
        await web.SockSite(runner, listener).start()
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        tasks = [
            asyncio.create_task(each) for each in (api.refits.run(), _warm_up(client, survey, options.env))
        ]
        shown = socket.gethostname() if host in ("0.0.0.0", "[::]") else host
        # Browsers keep what follows # to themselves, so it reaches no log.
        on_ready(survey, f"http://{shown}:{listener.getsockname()[1]}/{'' if secret else f'#{survey.key}'}")
        await stop.wait()
        await runner.cleanup()
        for task in filter(None, [*tasks, api.findings.task]):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
