"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from gaitid.api.models import ProblemDocument
from gaitid.errors import Problem

MEDIA_TYPE = "application/problem+json"
# Details quote file names, whose length the client chooses.
MAX_DETAIL = 1000


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    async def refused(_: Request, error: Problem) -> JSONResponse:
        return _answer(error.status, error.code, error.detail, error.headers, **error.members)

    @app.exception_handler(HTTPException)
    async def not_routed(_: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        return _answer(error.status_code, code, "See /docs for the routes.", error.headers)

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return _answer(500, "internal_error", "The service failed; its log has the cause.", None)


def _answer(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None, **members: Any
) -> JSONResponse:
    document = ProblemDocument(
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=detail[:MAX_DETAIL],
        **members,
    )
    return JSONResponse(
        document.model_dump(mode="json", exclude_none=True), status, headers, MEDIA_TYPE
    )
