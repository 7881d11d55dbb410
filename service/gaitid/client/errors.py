"""How a call fails. No error holds the key."""

from http import HTTPStatus
from typing import Self

from gaitid.client.answers import ProblemDocument
from gaitid.errors import Problem, Unusable


class ClientError(Exception):
    """Base of the client's errors."""


class Unreachable(ClientError):
    """No answer came, or one that is not the service's. A write may still have happened."""


class Refused(ClientError):
    """The service's problem document, or the one that it would have given."""

    def __init__(self, problem: ProblemDocument, request_id: str | None = None) -> None:
        super().__init__(problem, request_id)
        self.problem, self.request_id = problem, request_id
        self.status, self.code, self.detail = problem.status, problem.code, problem.detail
        self.quality = problem.quality

    @classmethod
    def locally(cls, problem: Problem) -> Self:
        members = {name: member.model_dump(mode="json") for name, member in problem.members.items()}
        status, title = problem.status, HTTPStatus(problem.status).phrase
        return cls(
            ProblemDocument(
                title=title, status=status, code=problem.code, detail=problem.detail, **members
            )
        )

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


def invalid(field: str, reason: str) -> Refused:
    return Refused.locally(Unusable("invalid_field", f"The field {field!r} is invalid: {reason}."))
