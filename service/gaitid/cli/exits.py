"""What a command's exit status says. Typer has 2 for wrong usage, and 130 for Ctrl+C."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    NO_MATCH = 3
    REFUSED = 4
    KEY = 5
    UNAVAILABLE = 6


class Failure(Exception):
    def __init__(self, message: str, exit: Exit) -> None:
        super().__init__(message)
        self.exit = exit


def exit_for(status: int) -> Exit:
    """`status` is a refusal's, in HTTP."""
    if status in (401, 403):
        return Exit.KEY
    return Exit.UNAVAILABLE if status in (408, 429) or status >= 500 else Exit.REFUSED
