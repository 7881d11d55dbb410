"""The commands that ask the service whose walk this is."""

from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Option

from gaitid.cli.exits import Exit
from gaitid.cli.options import DataDir, Gallery, Json, Normalise, SentFps, Url, WalkPath
from gaitid.cli.output import counted, describe, print_json, print_table, say

if TYPE_CHECKING:
    from gaitid.client.answers import Identification, Verification

app = typer.Typer()


@app.command()
def identify(
    walk: WalkPath,
    top_k: Annotated[int, Option(min=1, max=100, help="How many candidates to show.")] = 5,
    gallery: Gallery = None,
    fps: SentFps = None,
    normalise: Normalise = False,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Name the subject whose walk this is. The exit status is 3 if it is unknown."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json, normalise=normalise) as client:
        found = client.identify(walk, top_k=top_k, gallery=gallery, fps=fps)
    if as_json:
        print_json(found)
    elif not found.candidates:
        say("Unknown: the gallery has no walk to search.", describe(found.quality))
    else:
        verdict = "Unknown" if found.subject_id is None else f"Match: {found.subject_id}"
        say(f"{verdict} {_against(found.candidates[0].distance, found.threshold)}", "")
        rows = ((c.subject_id, f"{c.distance:.2f}", c.name) for c in found.candidates)
        print_table(("Candidate", "Distance", "Name"), rows)
        say("", describe(found.quality))
    _end(found, as_json)


@app.command()
def verify(
    walk: WalkPath,
    subject: Annotated[str, Option(help="The id of whom it is said to be.")],
    gallery: Gallery = None,
    fps: SentFps = None,
    normalise: Normalise = False,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Say whether a walk is one subject's. The exit status is 3 if it is not."""
    from gaitid.cli.remote import connected

    with connected(url, data_dir, as_json=as_json, normalise=normalise) as client:
        found = client.verify(subject, walk, gallery=gallery, fps=fps)
    if as_json:
        print_json(found)
    else:
        verdict = "Match:" if found.decision == "match" else "No match with"
        say(f"{verdict} {subject} {_against(found.distance, found.threshold)}")
        say(describe(found.quality))
    _end(found, as_json)


def _end(found: "Identification | Verification", as_json: bool) -> NoReturn:
    if found.unusable_templates and not as_json:
        geis = counted(found.unusable_templates, "gait energy image")
        say(f"Not searched: {geis}, which this model cannot use.")
    raise typer.Exit(Exit.OK if found.decision == "match" else Exit.NO_MATCH)


def _against(distance: float, threshold: float) -> str:
    return f"(distance {distance:.2f}, threshold {threshold:.2f})"
