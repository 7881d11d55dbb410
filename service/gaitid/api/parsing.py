"""A request's fields and files: from its query, and from a multipart form, JSON or a raw body."""

import io
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import parse_qsl

import multipart
from pydantic import BaseModel, ValidationError

from gaitid.api.fields import MAX_FIELD_BYTES, SEQUENCE, Upload
from gaitid.errors import BadRequest, TooLarge, Unusable
from gaitid.ingest.files import File
from gaitid.ingest.limits import MAX_FILES

Model = TypeVar("Model", bound=BaseModel)
Form = TypeVar("Form", bound=Upload)


def parse_query(model: type[Model], query: bytes) -> Model:
    # An unset variable in a script must not turn a delete on the default gallery.
    if {b"gallery", b"gallery="} & {*query.split(b"&")}:
        raise invalid("gallery", "is empty. Name one, or leave the field out")
    return _validate(model, _pairs(query))


def parse_json(model: type[Model], body: bytes) -> Model:
    try:
        return model.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        [first, *_] = error.errors()
        if not first["loc"]:
            detail = f"The body must be a JSON object in UTF-8. {first['msg']}."
            raise BadRequest("malformed_json", detail) from None
        raise _refusal(model, error, "the JSON body") from None


def parse_upload(
    model: type[Form], content_type: str, query: bytes, body: bytes
) -> tuple[Form, dict[str, list[File]]]:
    values, files = _pairs(query), {name: list[File]() for name in model.FILES}
    media_type, options = multipart.parse_options_header(content_type)
    if media_type == "multipart/form-data":
        for part in _parts(body, options.get("boundary", "")):
            if part.name in files:
                title = part.filename or f"text of the field {part.name}"
                files[part.name].append(File.of(title, part.raw))
            else:
                values.append((part.name, part.raw))
    elif body:
        files[SEQUENCE].append(File.of("request body", body))
    fields = _validate(model, values)
    for name in (name for name in files if not files[name]):
        or_raw = ", or as the body" if len(files) == 1 else ""
        raise Unusable("missing_sequence", f"Send the walk in the form field {name!r}{or_raw}.")
    return fields, files


def invalid(name: object, reason: str) -> Unusable:
    return Unusable("invalid_field", f"The field {name!r} {reason}.")


def _pairs(query: bytes) -> list[tuple[str, bytes]]:
    # Latin-1 keeps the bytes as they are, so that both kinds of field are decoded in one place.
    pairs = parse_qsl(query.decode("latin-1"), encoding="latin-1")
    return [(name, value.encode("latin-1")) for name, value in pairs]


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


def _validate(model: type[Model], values: Iterable[tuple[str, bytes]]) -> Model:
    texts: dict[str, str] = {}
    for name, value in values:
        if name not in model.model_fields:
            raise _unknown(model, name)
        if name in texts:
            raise invalid(name, "is given twice")
        if len(value) > MAX_FIELD_BYTES:
            raise invalid(name, f"is over {MAX_FIELD_BYTES} bytes")
        try:
            # Forms send an empty value for a field that is left blank.
            if value:
                texts[name] = value.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise invalid(name, "is not UTF-8") from None
    try:
        return model.model_validate(texts)
    except ValidationError as error:
        raise _refusal(model, error, "the multipart form, or in the query") from None


def _refusal(model: type[BaseModel], error: ValidationError, place: str) -> Unusable:
    [first, *_] = error.errors()
    name = first["loc"][0]
    if first["type"] == "extra_forbidden":
        return _unknown(model, name)
    if first["type"] == "missing":
        return invalid(name, f"is missing. It belongs in {place}")
    return invalid(name, f"is invalid: {first['msg']}")


def _unknown(model: type[BaseModel], name: object) -> Unusable:
    known = ", ".join([*model.model_fields, *getattr(model, "FILES", ())])
    return invalid(name, f"is unknown; the fields here are {known or 'none'}")
