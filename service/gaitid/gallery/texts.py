"""What an id, a name, metadata and a time may be, wherever they come from."""

import json
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, Field
from pydantic_core import from_json

DEFAULT_GALLERY = "default"


def _visible(text: str) -> str:
    if text.isspace() or any(c < " " or "\x7f" <= c <= "\x9f" for c in text):
        raise ValueError("must not be blank or hold control characters")
    return text


def _addressable(text: str) -> str:
    if "/" in text or text in (".", ".."):
        raise ValueError("must not hold '/', or be '.' or '..', so that it fits in a URL's path")
    return text


def storable(metadata: dict[str, Any]) -> dict[str, Any]:
    """Without NaN, half a character, or more levels than an answer can hold."""
    from_json(json.dumps(metadata, allow_nan=False))
    return metadata


def _in_range(time: AwareDatetime) -> AwareDatetime:
    if not 1 < time.year < 9999:
        raise ValueError("must be between the years 2 and 9998")
    return time


Text = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(_visible)]
Id = Annotated[Text, AfterValidator(_addressable)]
Metadata = Annotated[dict[str, Any], AfterValidator(storable)]
Moment = Annotated[AwareDatetime, AfterValidator(_in_range)]


def folded(subject_id: str, name: str | None) -> str:
    """What a search for a subject looks through."""
    return fold(f"{subject_id}\n{name or ''}")


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
