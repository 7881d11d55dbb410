"""A first run: enrol drawn walkers over HTTP, then identify them and a stranger."""

import io
import shlex
import zipfile
from pathlib import Path

from PIL import Image

from gaitid.access.key_file import KEY_FILE, read_first_key
from gaitid.client import Client, ClientError
from gaitid.errors import SetupError
from gaitid.settings import Settings
from gaitid_model.synthetic import Walker

ENROLLED = (1, 2, 3)
# The models know only real people, and confuse many drawn ones. This one is unlike the others.
STRANGER = 25


def run_demo(settings: Settings) -> None:
    url, folder = f"http://{settings.host}:{settings.port}", settings.data_dir
    try:
        with Client(url, read_first_key(folder)) as client:
            results = _enroll_and_identify(client, folder)
    except ClientError as error:
        raise SetupError(str(error)) from error
    probe, key_file = _path(folder, ENROLLED[0], 2), shlex.quote(str(folder / KEY_FILE))
    lines = [
        "",
        "The walkers are synthetic: drawn figures, not people.",
        "",
        *results,
        "",
        f"The service runs until Ctrl+C. Open {url}, sign in with the key in",
        f"{key_file}, and drop in a zip from that folder. Or try:",
        "",
        f'curl -H "Authorization: Bearer $(cat {key_file})" '
        f"-F {shlex.quote(f'sequence=@{probe}')} {url}/identify",
        "",
    ]
    print("\n".join(lines), flush=True)


def _enroll_and_identify(client: Client, folder: Path) -> list[str]:
    def drawn(walker: int, take: int) -> Path:
        (path := _path(folder, walker, take)).write_bytes(zipped_walk(walker, take))
        return path

    for walker in ENROLLED:
        client.enroll(f"synthetic-{walker}", drawn(walker, 1), name=f"Synthetic walker {walker}")
    answers = {walker: client.identify(drawn(walker, 2)) for walker in (*ENROLLED, STRANGER)}
    return [
        f"  synthetic-{walker} ({'enrolled' if walker in ENROLLED else 'stranger'}): "
        f"{answer.decision:7} {answer.subject_id or '':11} "
        f"distance {answer.candidates[0].distance:.2f}, threshold {answer.threshold:.2f}"
        for walker, answer in answers.items()
    ]


def _path(folder: Path, walker: int, take: int) -> Path:
    return folder / f"synthetic-{walker}-walk-{take}.zip"


def zipped_walk(walker: int, take: int) -> bytes:
    """One of a drawn walker's walks, as a zip of PNG frames."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, frame in enumerate(Walker.from_seed(walker).walk(100 * walker + take), 1):
            with archive.open(f"{number:03d}.png", "w") as file:
                Image.fromarray(frame).save(file, "PNG")
    return buffer.getvalue()
