"""Every failure that a user is told about. Each class is tied to an HTTP status."""

from typing import Any, ClassVar


class SetupError(Exception):
    """The service or a command cannot run as it is configured."""


class Problem(Exception):
    """A refused request. `code` is stable; `detail` names the cause and what to do."""

    status: ClassVar[int]

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail
        self.members: dict[str, Any] = {}
        """Further members of the problem document."""

    def __str__(self) -> str:
        return self.detail

    @property
    def headers(self) -> dict[str, str]:
        return {}


class BadRequest(Problem):
    status = 400


class Unauthorised(Problem):
    status = 401

    @property
    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class TooSlow(Problem):
    status = 408


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Unsupported(Problem):
    status = 415


class Unusable(Problem):
    status = 422


class Passing(Problem):
    """The same request may succeed after `retry_after` seconds."""

    def __init__(self, code: str, detail: str, retry_after: int = 1) -> None:
        super().__init__(code, detail)
        self.retry_after = retry_after

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.retry_after)}


class TooFrequent(Passing):
    status = 429


class Unavailable(Passing):
    status = 503


def stopping() -> Unavailable:
    return Unavailable("not_ready", "The service is stopping. Try again.", 5)
