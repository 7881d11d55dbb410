"""A route's rules, stated once: for the guard that holds them and for the OpenAPI document."""

from typing import Any

from fastapi import Depends
from pydantic import BaseModel

from gaitid.access.roles import Role
from gaitid.api.calls import IDEMPOTENCY_KEY, guard
from gaitid.api.fields import Fields, Upload
from gaitid.api.models import ProblemDocument
from gaitid.api.problems import MEDIA_TYPE

BINARY = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
RAW_BODY = {"application/octet-stream": {"schema": BINARY}}
MEANINGS = {
    400: "The body is malformed.",
    401: "The key is missing, unknown or revoked.",
    403: "The key has another role or gallery.",
    404: "Something that the request names does not exist.",
    408: "The upload was too slow.",
    409: "What is stored does not allow it.",
    413: "The upload is past a limit.",
    415: "A file is of a kind that is not read.",
    422: "A field is invalid, or a file is unusable.",
    429: "The key is past its rate limit. Try again after `Retry-After` seconds.",
    503: "Starting, overloaded or without a database. Try again after `Retry-After` seconds.",
}
KEYED_ERRORS = (401, 403, 404, 422, 429, 503)
BODY_ERRORS = (400, 408, 413, 415)


def rules(
    role: Role,
    *,
    query: type[BaseModel] = Fields,
    form: type[Upload] | None = None,
    json: type[BaseModel] | None = None,
    raw: bool = False,
    writes: bool = False,
    whole_service: bool = False,
    conflicts: bool = False,
    answers: str | None = None,
) -> dict[str, Any]:
    """The arguments of a route's decorator. `answers` is a media type other than JSON.

    Routes read their own bodies, because FastAPI would read one before it checks the key.
    """
    content = _form(form) if form else RAW_BODY if raw else {}
    if json:
        content = {"application/json": {"schema": json.model_json_schema()}}
    extra: dict[str, Any] = {"x-role": role, "parameters": _parameters(form or query, bool(form))}
    if content:
        extra["requestBody"] = {"required": True, "content": content}
    if writes:
        meaning = "Sent again with the same key within a day, a request writes nothing more."
        extra["parameters"].append(_parameter(IDEMPOTENCY_KEY, "header", {"description": meaning}))
    responses = problems(*KEYED_ERRORS, *BODY_ERRORS * bool(content), *(409,) * conflicts)
    if answers:
        responses[200] = {"content": {answers: {}}}
    admit = guard(role, None if form else query, whole_service=whole_service, writes=writes)
    return {"dependencies": [Depends(admit)], "responses": responses, "openapi_extra": extra}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The bulk enrolment's answer puts the schema among the components."""
    content = {MEDIA_TYPE: {"schema": {"$ref": f"#/components/schemas/{ProblemDocument.__name__}"}}}
    return {code: {"description": MEANINGS[code], "content": content} for code in sorted(statuses)}


def _parameters(model: type[BaseModel], beside_a_form: bool) -> list[dict[str, Any]]:
    return [
        _parameter(name, "query", {"description": "With a raw body."} if beside_a_form else field)
        for name, field in model.model_json_schema()["properties"].items()
    ]


def _parameter(name: str, place: str, field: dict[str, Any]) -> dict[str, Any]:
    schema = field["anyOf"][0] if "anyOf" in field else {"type": "string"} | field
    return {
        "name": name,
        "in": place,
        "description": field.get("description", ""),
        "schema": schema,
    }


def _form(model: type[Upload]) -> dict[str, Any]:
    form = model.model_json_schema()
    for name, description in model.FILES.items():
        form["properties"][name] = {"type": "array", "items": BINARY, "description": description}
    form["required"] = [*form.get("required", []), *model.FILES]
    return {"multipart/form-data": {"schema": form}} | (RAW_BODY if len(model.FILES) == 1 else {})
