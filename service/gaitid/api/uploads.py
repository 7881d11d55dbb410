"""A request's fields and files: from a multipart form, or from the query and the raw body."""

import io
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import parse_qsl

import multipart
from pydantic import BaseModel, ValidationError

from gaitid.api.models import MAX_FIELD_BYTES
from gaitid.errors import BadRequest, TooLarge, Unusable
from gaitid.ingest.files import File
from gaitid.ingest.limits import MAX_FILES

SEQUENCE = "sequence"

Fields = TypeVar("Fields", bound=BaseModel)


def parse_upload(
    model: type[Fields], content_type: str, query: bytes, body: bytes
) -> tuple[Fields, list[File]]:
    # Latin-1 keeps the bytes as they are, so that both kinds of field are decoded in one place.
    pairs = parse_qsl(query.decode("latin-1"), encoding="latin-1")
    values = [(name, value.encode("latin-1")) for name, value in pairs]
    media_type, options = multipart.parse_options_header(content_type)
    files = []
    if media_type == "multipart/form-data":
        for part in _parts(body, options.get("boundary", "")):
            if part.name == SEQUENCE:
                files.append(File.of(part.filename or "text of the field sequence", part.raw))
            else:
                values.append((part.name, part.raw))
    elif body:
        files.append(File.of("request body", body))
    fields = _validate(model, values)
    if not files:
        raise Unusable(
            "missing_sequence", f"Send the walk in the form field {SEQUENCE!r}, or as the body."
        )
    return fields, files


def _parts(body: bytes, boundary: str) -> list[multipart.MultipartPart]:
    try:
        parser = multipart.MultipartParser(
            io.BytesIO(body),
            boundary,
            part_limit=MAX_FILES,
            spool_limit=len(body),
            memory_limit=len(body),
        )
        return list(parser)
    except multipart.ParserLimitReached as error:
        raise TooLarge("form_too_large", f"The form is past a limit: {error}") from error
    except (multipart.MultipartError, UnicodeError) as error:
        raise BadRequest("malformed_form", f"The multipart form is malformed: {error}") from error


def _validate(model: type[Fields], values: Iterable[tuple[str, bytes]]) -> Fields:
    texts: dict[str, str] = {}
    for name, value in values:
        # A misspelt `gallery` must not quietly mean the default one.
        if name not in model.model_fields:
            known = ", ".join([*model.model_fields, SEQUENCE])
            raise _invalid(name, f"is unknown; the fields are {known}")
        if name in texts:
            raise _invalid(name, "is given twice")
        if len(value) > MAX_FIELD_BYTES:
            raise _invalid(name, f"is over {MAX_FIELD_BYTES} bytes")
        try:
            # Forms send an empty value for a field that is left blank.
            if value:
                texts[name] = value.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise _invalid(name, "is not UTF-8") from None
    try:
        return model.model_validate(texts)
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"is invalid: {first['msg']}"
        if first["type"] == "missing":
            reason = "is missing. It belongs in the multipart form, or in the query"
        raise _invalid(str(first["loc"][0]), reason) from None


def _invalid(name: str, reason: str) -> Unusable:
    return Unusable("invalid_field", f"The field {name!r} {reason}.")
