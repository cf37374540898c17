"""Every failure that keystate reports. Each has a gRPC status and a one-line message."""

from typing import ClassVar


class KeystateError(Exception):
    code: ClassVar[str] = "INTERNAL"

    def __init__(self, message: str) -> None:
        # Messages quote users' files, which must not break the line or steer a terminal.
        text = "".join(character if character.isprintable() else " " for character in message[:1000])
        super().__init__(text.strip())


class InvalidInput(KeystateError):
    code = "INVALID_ARGUMENT"


class NotFound(KeystateError):
    code = "NOT_FOUND"


class AlreadyExists(KeystateError):
    code = "ALREADY_EXISTS"


class NotPossible(KeystateError):
    """The request is sound, but the data or the installation lacks something that it needs."""

    code = "FAILED_PRECONDITION"


class TooLarge(KeystateError):
    code = "RESOURCE_EXHAUSTED"


class Overloaded(TooLarge):
    """The server has no room for the call just now."""


class Cancelled(KeystateError):
    code = "CANCELLED"


class Unauthenticated(KeystateError):
    code = "UNAUTHENTICATED"


class Unavailable(KeystateError):
    code = "UNAVAILABLE"


class TimedOut(KeystateError):
    code = "DEADLINE_EXCEEDED"


def error_with_code(code: str, message: str) -> KeystateError:
    kinds = {kind.code: kind for kind in KeystateError.__subclasses__()}
    return kinds.get(code, KeystateError)(message)


def needs_full_install(what: str) -> NotPossible:
    return NotPossible(
        f'{what} needs the full install: run pip install ".[all]" in a clone of keystate, '
        "or set KEYSTATE_ADDRESS to use a server elsewhere."
    )
