"""Turn any exception into an error that a user can act on."""

import logging

from google.protobuf.message import DecodeError

from keystate.errors import InvalidInput, KeystateError, NotPossible, TooLarge
from keystate.specs.runs import Failure

log = logging.getLogger(__name__)


def as_keystate_error(error: Exception, doing: str) -> KeystateError:
    if isinstance(error, KeystateError):
        return error
    if isinstance(error, DecodeError):
        return InvalidInput(
            f"{doing} was sent a message of another type. Check the method and its .proto file."
        )
    log.error("%s failed", doing, exc_info=error)
    if isinstance(error, MemoryError):
        return TooLarge(f"{doing} ran out of memory. Use less data, or fewer KEYSTATE_WORKERS.")
    if isinstance(error, OSError) and error.strerror:
        return NotPossible(f"{doing} failed on the server: {error.strerror}. Its log has the details.")
    return KeystateError(
        f"{doing} failed ({type(error).__name__}: {error!s:.300}). The server's log has more."
    )


def as_failure(cause: Exception, doing: str) -> Failure:
    error = as_keystate_error(cause, doing)
    return Failure(code=error.code, message=str(error))
