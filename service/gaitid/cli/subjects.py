"""The commands for the people in a gallery."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gaitid.cli.options import DataDir, Gallery, Json, Url, Yes
from gaitid.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from gaitid.client.answers import SubjectRecord

app = typer.Typer(
    name="subjects", help="List, search, rename, merge and erase subjects.", no_args_is_help=True
)

Subject = Annotated[str, Argument(help="The subject's id.")]


@app.command("list")
def list_subjects(
    gallery: Gallery = None, url: Url = None, data_dir: DataDir = None, as_json: Json = False
) -> None:
    """List a gallery's subjects, oldest first."""
    search("", gallery, url, data_dir, as_json)


@app.command()
def search(
    text: Annotated[str, Argument(help="Part of an id or a name, in any case.")],
    gallery: Gallery = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """List the subjects whose id or name holds a text."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json) as client:
        _print(client.subjects(search=text or None, gallery=gallery), as_json)


@app.command()
def show(
    subject: Subject,
    gallery: Gallery = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Print a subject, with their metadata and templates."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json) as client:
        found = client.subject(subject, gallery=gallery)
        templates = list(client.templates(subject, gallery=gallery))
    if as_json:
        ids = [template.template_id for template in templates]
        print_json(found.model_dump(mode="json") | {"template_ids": ids})
        return
    _print([found], as_json)
    say("", f"Metadata: {json.dumps(found.metadata, ensure_ascii=False)}", "")
    rows = (
        (t.template_id, "GEI" if t.is_gei else "frames", t.created_at, ", ".join(t.models))
        for t in templates
    )
    print_table(("Template", "Holds", "Enrolled", "Models"), rows)


@app.command()
def rename(
    subject: Subject,
    name: Annotated[str, Argument(help="The name to show beside the id, which stays.")],
    gallery: Gallery = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Replace a subject's name."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json) as client:
        _print([client.update_subject(subject, name=name, gallery=gallery)], as_json)


@app.command()
def merge(
    source: Annotated[str, Argument(help="The subject who gives up the walks, and is erased.")],
    into: Annotated[str, Option(help="The subject who gets them.")],
    yes: Yes = False,
    gallery: Gallery = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Make one subject of two who are the same person. This cannot be undone."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json) as client:
        if not yes:
            giver, taker = (_who(client.subject(id, gallery=gallery)) for id in (source, into))
            typer.confirm(f"Merge {giver} into {taker} for good?", abort=True, err=True)
        _print([client.merge_subjects(source, into=into, gallery=gallery)], as_json)


@app.command()
def delete(
    subject: Subject,
    yes: Yes = False,
    gallery: Gallery = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Erase a subject and all their walks. This cannot be undone."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json) as client:
        if not yes:
            who = _who(client.subject(subject, gallery=gallery))
            typer.confirm(f"Erase {who} at {client.url} for good?", abort=True, err=True)
        client.delete_subject(subject, gallery=gallery)
    if as_json:
        print_json({"erased": subject})
    else:
        say(f"Erased {subject}.")


def _print(subjects: Iterable["SubjectRecord"], as_json: bool) -> None:
    if as_json:
        for subject in subjects:
            print_json(subject)
    else:
        rows = ((s.subject_id, s.templates, s.created_at, s.name) for s in subjects)
        print_table(("Subject", "Walks", "Created", "Name"), rows)


def _who(subject: "SubjectRecord") -> str:
    name = f"name: {subject.name!r}, " if subject.name else ""
    return f"{subject.subject_id!r} ({name}walks: {subject.templates})"
