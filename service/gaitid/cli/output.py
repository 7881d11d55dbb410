"""Results on standard output and remarks on standard error, with users' text kept as text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel

    from gaitid.client import answers
    from gaitid.ingest.quality import Quality


def say(*lines: str) -> None:
    print(*map(_text, lines), sep="\n")


def note(*lines: str) -> None:
    print(*map(_text, lines), sep="\n", file=sys.stderr)


def print_json(record: "BaseModel | Mapping[str, Any]") -> None:
    """One line, in ASCII, which no terminal takes for a command."""
    fields = record if isinstance(record, Mapping) else record.model_dump(mode="json")
    print(json.dumps(fields), flush=True)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rich's tables would wrap or cut an id, which could then not be copied."""
    from rich.cells import cell_len

    lines = [titles, *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(quality: "Quality | answers.Quality") -> str:
    dropped = "".join(f", {count} {reason}" for reason, count in quality.frames_dropped.items())
    warnings = f" Warnings: {', '.join(quality.warnings)}." if quality.warnings else ""
    used = counted(quality.frames_used, "frame")
    return f"Used {used} ({quality.frames_received} read{dropped}).{warnings}"


def _text(value: object) -> str:
    from gaitid.terminal import printable

    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "-" if value is None else printable(str(value))
