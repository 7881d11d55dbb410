"""A gallery as one file: a line of JSON for the header, each subject, each template and the end."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import (
    Base64Bytes,
    BaseModel,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
)
from zlib_ng import zlib_ng

from gaitid.errors import Unsupported, Unusable
from gaitid.gallery.texts import Id, Metadata, Moment, Text
from gaitid.ingest.limits import MAX_FRAMES
from gaitid_model.arrays import HEIGHT, WIDTH

FORMAT, VERSION = "gaitid-gallery", 2
FRAME_BYTES = HEIGHT * WIDTH // 8


class SubjectLine(BaseModel, extra="forbid"):
    type: Literal["subject"] = "subject"
    subject_id: Id
    name: Text | None
    metadata: Metadata
    created_at: Moment


class TemplateLine(BaseModel, extra="forbid"):
    """It follows its subject's line. Frames and embeddings are the database's bytes."""

    type: Literal["template"] = "template"
    subject_id: Id
    template_id: uuid.UUID
    created_at: Moment
    frames: Base64Bytes
    embeddings: dict[str, Base64Bytes]

    @field_validator("frames")
    @classmethod
    def _whole_frames(cls, data: bytes) -> bytes:
        unpacker = zlib_ng.decompressobj()
        size = len(unpacker.decompress(data, (MAX_FRAMES + 1) * FRAME_BYTES))
        if not (unpacker.eof and size) or size % FRAME_BYTES:
            raise ValueError("must be whole frames")
        return data


Line = SubjectLine | TemplateLine
_LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])


def write(gallery: str, pages: Iterable[list[Line]]) -> Iterator[bytes]:
    """The file, a piece for each page."""
    checksum = hashlib.sha256()

    def piece(*texts: str) -> bytes:
        checksum.update(data := "".join(f"{text}\n" for text in texts).encode())
        return data

    yield piece(json.dumps({"format": FORMAT, "version": VERSION, "gallery": gallery}))
    for page in pages:
        yield piece(*(line.model_dump_json() for line in page))
    yield piece(json.dumps({"type": "end", "sha256": checksum.hexdigest()}))


def read(file: Iterable[bytes]) -> Iterator[Line]:
    """Only a read to the end shows that the file is whole."""
    texts = (text.strip() + b"\n" for text in file if not text.isspace())
    _check_header(header := next(texts, b""))
    checksum = hashlib.sha256(header.removeprefix(b"\xef\xbb\xbf"))
    for number, text in enumerate(texts, 2):
        try:
            fields = json.loads(text)
            if isinstance(fields, dict) and fields.get("type") == "end":
                if fields.get("sha256") != checksum.hexdigest() or next(texts, None):
                    raise damaged("it does not match its checksum")
                return
            line = _LINE.validate_python(fields)
        except ValidationError as error:
            [first, *_] = error.errors()
            place = "".join(f"{name!r} " for name in first["loc"][1:2])
            raise damaged(f"line {number}: {place}{first['msg']}") from None
        except (ValueError, RecursionError, zlib_ng.error):  # type: ignore[misc]
            raise damaged(f"line {number} cannot be read") from None
        checksum.update(text)
        yield line
    raise damaged("it is cut short")


def damaged(evidence: str) -> Unusable:
    return Unusable("corrupt_file", f"The export is damaged ({evidence}). Export or copy it again.")


def _check_header(text: bytes) -> None:
    try:
        header = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        header = {}
    if header.get("format") != FORMAT:
        raise Unsupported(
            "unsupported_format",
            "This is no gallery export. Give the file as it was written: UTF-8, not compressed, "
            "and not in a form.",
        )
    if header.get("version") not in range(1, VERSION + 1):
        raise Unsupported(
            "unsupported_format",
            f"The export has format {header.get('version')!r}, and this release reads formats "
            f"up to {VERSION}. Upgrade gaitid.",
        )
