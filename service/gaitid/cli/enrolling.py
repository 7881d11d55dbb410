"""The command that enrols one walk, or a folder of them for each subject."""

import json
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from gaitid.cli.exits import Exit, Failure
from gaitid.cli.options import DataDir, Gallery, Json, Normalise, SentFps, Url, Yes, checked
from gaitid.cli.output import counted, describe, note, print_json, print_table, say

if TYPE_CHECKING:
    from gaitid.client.answers import Enrolment
    from gaitid.client.tree_layout import TreeWalk
    from gaitid.client.trees import Outcome, TreeEnrolment

NAMED = 8

app = typer.Typer()


@app.command()
def enroll(
    path: Annotated[
        Path,
        Argument(exists=True, help="One walk, with --subject; or a folder for each subject."),
    ],
    subject: Annotated[str | None, Option(help="One walk: your id for the person.")] = None,
    name: Annotated[str | None, Option(help="One walk: replaces the subject's name.")] = None,
    metadata: Annotated[
        str | None, Option(help="One walk: a JSON object, which replaces the subject's.")
    ] = None,
    only: Annotated[str | None, Option(help="A tree: these subjects, as in 001..074,080.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="A tree: only list its walks.")] = False,
    jobs: Annotated[int, Option(min=1, max=64, help="A tree: requests in flight.")] = 4,
    cache_dir: Annotated[
        Path | None,
        Option(
            envvar="GAITID_CACHE_DIR",
            help="A tree: the folder for the record of what was sent.",
            show_default="per user",
        ),
    ] = None,
    yes: Yes = False,
    gallery: Gallery = None,
    fps: SentFps = None,
    normalise: Normalise = False,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Enrol one walk, or a whole tree. Run it again to go on after an interruption."""
    from gaitid.cli.remote import connected
    from gaitid.gallery.texts import Id

    checked(Id, gallery=gallery)
    service = connected(url, data_dir, as_json=as_json, normalise=normalise)
    if subject is not None:
        if only is not None or dry_run:
            raise BadParameter("--only and --dry-run are for a tree, and --subject for one walk.")
        fields = None if metadata is None else _object(metadata)
        with service as client:
            done = client.enroll(
                subject, path, name=name, metadata=fields, gallery=gallery, fps=fps
            )
        _print_one(done, as_json)
        return
    if name is not None or metadata is not None:
        raise BadParameter("--name and --metadata are for one walk, with --subject.")
    from gaitid.client.receipts import Receipts
    from gaitid.client.trees import TreeEnrolment

    walks = _walks_in(path, only)
    if dry_run:
        _print_plan(walks, as_json)
        return
    with service as client:
        if only is None and not yes and sys.stdin.isatty() and sys.stderr.isatty():
            _confirm(walks)
        enrolment = TreeEnrolment(client, Receipts(path, cache_dir), gallery, fps)
        _enroll_tree(enrolment, walks, jobs, as_json)


def _object(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise BadParameter('--metadata must be a JSON object, such as \'{"site": "north"}\'.')
    return fields


def _print_one(done: "Enrolment", as_json: bool) -> None:
    if as_json:
        print_json(done)
        return
    verb = "already has this walk, as" if done.duplicate else "has the new"
    say(f"{done.subject_id} {verb} template {done.template_id}.", describe(done.quality))
    if doubt := _doubt(done):
        note(f"Check whose walk this is: {doubt}.")


def _doubt(done: "Enrolment") -> str:
    other = done.other_subject and done.other_subject.subject_id
    meanings = {
        "matches_other_subject": f"it matches {other}",
        "unlike_own_subject": f"it is unlike the other walks of {done.subject_id}",
    }
    return ", and ".join(meanings.get(warning, warning) for warning in done.warnings)


def _walks_in(root: Path, only: str | None) -> list["TreeWalk"]:
    from gaitid.client.tree_layout import find_walks

    walks, strays = find_walks(root, only)
    subjects, first = {walk.subject_id for walk in walks}, walks[0]
    note(
        f"Found {counted(len(walks), 'walk')} of {counted(len(subjects), 'subject')}. "
        f"The first, {first.path}, is of {first.subject_id!r}."
    )
    if strays:
        note(f"Files in no walk: {len(strays):,}, such as {strays[0]}.")
    return walks


def _confirm(walks: list["TreeWalk"]) -> None:
    """No check can tell every folder at the wrong level, and a merge is slow to undo."""
    ids = list(dict.fromkeys(walk.subject_id for walk in walks))
    named = ", ".join(map(repr, ids[:NAMED])) + (", ..." if len(ids) > NAMED else "")
    typer.confirm(f"Is each of {named} a different person?", abort=True, err=True)


def _print_plan(walks: list["TreeWalk"], as_json: bool) -> None:
    if as_json:
        for walk in walks:
            print_json({"path": str(walk.path), "subject_id": walk.subject_id})
    else:
        print_table(("Subject", "Walk"), walks)


def _enroll_tree(
    enrolment: "TreeEnrolment", walks: list["TreeWalk"], jobs: int, as_json: bool
) -> None:
    from gaitid.terminal import Terminal

    counts = Counter[str]()
    try:
        with Terminal() as terminal, closing(enrolment.run(walks, jobs)) as outcomes:
            for outcome in terminal.track(outcomes, "Enrolling", len(walks)):
                counts[outcome.status] += 1
                if outcome.problem:
                    terminal.say(f"Failed {outcome.walk.path}: {outcome.problem.detail}")
                elif outcome.enrolment and (doubt := _doubt(outcome.enrolment)):
                    terminal.say(f"Check {outcome.walk.path}: {doubt}.")
                if as_json:
                    print_json(_record(outcome))
    finally:
        summary = (
            f"{counts['enrolled']:,} enrolled, {counts['present']:,} there already, "
            f"{counts['failed']:,} failed."
        )
        if left := len(walks) - counts.total():
            summary += f" Run this again for the other {left:,}."
        (note if as_json else say)(summary)
    if counts["failed"]:
        raise Failure(
            f"{counts['failed']:,} of {counted(len(walks), 'walk')} failed.", Exit.REFUSED
        )


def _record(outcome: "Outcome") -> dict[str, Any]:
    return {
        "path": str(outcome.walk.path),
        "subject_id": outcome.walk.subject_id,
        "status": outcome.status,
        "template_id": outcome.template_id,
        "enrolment": outcome.enrolment and outcome.enrolment.model_dump(mode="json"),
        "problem": outcome.problem and outcome.problem.model_dump(mode="json"),
    }
