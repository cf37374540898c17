"""What every request to the page passes through: who may make it, and the form of its errors."""

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from keystate.errors import Cancelled, KeystateError, Unauthenticated
from keystate_services.runtime.failures import as_keystate_error
from keystate_services.runtime.listening import is_authorised

HEADERS = {
    # The last part makes the browser refuse any script that would turn text into markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "media-src blob:; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}


def _is_from_another_site(request: web.Request) -> bool:
    # Browsers send the first header only over TLS and on loopback. It holds where a proxy rewrites Host.
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def _refusal(error: KeystateError, status: int | None = None) -> web.Response:
    fields = {"error": {"code": error.code, "message": str(error)}}
    return web.json_response(fields, status=status or _STATUSES.get(error.code, 500))


def guard(secret: str, remedy: str) -> Middleware:
    """The secret goes in a header and never in a cookie, so no other site's request can carry it."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path.startswith("/api/"):
                if _is_from_another_site(request):
                    return _refusal(Unauthenticated("Other sites cannot call this page."), 403)
                header = request.headers.get("Authorization", "")
                if not header.isascii() or not is_authorised(header, secret):
                    raise Unauthenticated(remedy)
            return await handler(request)
        except web.HTTPException:
            raise
        except ConnectionError:
            return _refusal(Cancelled("The browser went away."))
        except Exception as error:
            return _refusal(as_keystate_error(error, "The page's request"))

    return guarded


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
