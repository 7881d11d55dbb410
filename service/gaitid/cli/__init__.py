"""The `gaitid` command. Each subcommand imports what it needs, so that `--help` is quick."""

import sqlite3
import sys
from collections.abc import Sequence

import typer

from gaitid.cli import (
    benchmark,
    bundles,
    checking,
    enrolling,
    galleries,
    identifying,
    keys,
    serving,
    subjects,
    training,
    walks,
)
from gaitid.cli.exits import Exit, Failure, exit_for
from gaitid.cli.output import note
from gaitid.errors import Problem, SetupError
from gaitid_model.errors import ModelError

app = typer.Typer(
    help="Identify people by their walk.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Rich would double the time that `--help` takes.
    rich_markup_mode=None,
)
for commands in (
    *(serving, checking, enrolling, identifying, subjects, keys, galleries),
    *(walks, training, bundles, benchmark),
):
    app.add_typer(commands.app)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments)
    except Failure as failure:
        note(f"Error: {failure}")
        sys.exit(failure.exit)
    except Problem as problem:
        note(f"Error: {problem}")
        sys.exit(exit_for(problem.status))
    except (SetupError, ModelError, OSError, sqlite3.OperationalError) as error:
        note(*f"Error: {error}".split("\n"))
        sys.exit(Exit.ERROR)
