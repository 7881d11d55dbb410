"""The `gaitid` command. Each subcommand imports what it needs, so that `--help` is quick."""

import sqlite3
import sys

import typer

from gaitid.cli import benchmark, bundles, checking, galleries, keys, serving, training, walks
from gaitid.errors import Problem, SetupError
from gaitid_model.errors import ModelError

app = typer.Typer(
    help="Identify people by their walk.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (serving, checking, keys, galleries, walks, training, bundles, benchmark):
    app.add_typer(commands.app)


def main() -> None:
    try:
        app()
    except (SetupError, ModelError, Problem, OSError, sqlite3.OperationalError) as error:
        sys.exit(f"Error: {error}")
