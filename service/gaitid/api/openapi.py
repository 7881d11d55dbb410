"""What FastAPI cannot infer for routes that read their own bodies."""

from typing import Any

from pydantic import BaseModel

from gaitid.api.models import ProblemDocument
from gaitid.api.problems import MEDIA_TYPE
from gaitid.api.uploads import SEQUENCE

BINARY = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
MEANINGS = {
    400: "The form is malformed.",
    401: "The key is missing or wrong.",
    404: "There is no such gallery.",
    408: "The upload was too slow.",
    413: "The upload is past a limit.",
    415: "A file is of a kind that is not read.",
    422: "A field is invalid, or the sequence is unusable.",
    503: "Starting, overloaded or without a database. Try again after `Retry-After` seconds.",
}
UPLOAD_ERRORS = (400, 401, 408, 413, 415, 422, 503)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    schema = ProblemDocument.model_json_schema(ref_template="#/components/schemas/{model}")
    del schema["$defs"]  # The routes' answers put them among the components.
    content = {MEDIA_TYPE: {"schema": schema}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def upload(fields: type[BaseModel]) -> dict[str, Any]:
    """Both ways to send a sequence with `fields`."""
    form = fields.model_json_schema()
    query = [
        {
            "name": name,
            "in": "query",
            "description": "With a raw body.",
            "schema": {"type": "string"},
        }
        for name in form["properties"]
    ]
    form["properties"][SEQUENCE] = {
        "type": "array",
        "items": BINARY,
        "description": "One walk: a file for each frame, or one archive, array, animation, video, "
        "COCO RLE document or file of packed bits.",
    }
    form["required"] = [*form.get("required", []), SEQUENCE]
    content = {
        "multipart/form-data": {"schema": form},
        "application/octet-stream": {"schema": BINARY},
    }
    return {"parameters": query, "requestBody": {"required": True, "content": content}}
