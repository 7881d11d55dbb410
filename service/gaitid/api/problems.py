"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from gaitid.api.models import ProblemDocument
from gaitid.api.parsing import invalid
from gaitid.errors import Problem

MEDIA_TYPE = "application/problem+json"
# Details quote file names, whose length the client chooses.
MAX_DETAIL = 1000


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    async def refused(_: Request, error: Problem) -> JSONResponse:
        return answer_to(error)

    @app.exception_handler(RequestValidationError)
    async def bad_path(request: Request, error: RequestValidationError) -> JSONResponse:
        [first, *_] = error.errors()
        return await refused(request, invalid(first["loc"][1], f"is invalid: {first['msg']}"))

    @app.exception_handler(HTTPException)
    async def not_routed(_: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        return _answer(
            _document(error.status_code, code, "See /docs for the routes."), error.headers
        )

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return _answer(
            _document(500, "internal_error", "The service failed; its log has the cause.")
        )


def answer_to(problem: Problem) -> JSONResponse:
    return _answer(document_of(problem), problem.headers)


def document_of(problem: Problem) -> ProblemDocument:
    return _document(problem.status, problem.code, problem.detail, **problem.members)


def _document(status: int, code: str, detail: str, **members: Any) -> ProblemDocument:
    title = HTTPStatus(status).phrase
    return ProblemDocument(
        title=title, status=status, code=code, detail=detail[:MAX_DETAIL], **members
    )


def _answer(document: ProblemDocument, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = document.model_dump(mode="json", exclude_none=True)
    return JSONResponse(body, document.status, headers, MEDIA_TYPE)
