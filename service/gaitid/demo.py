"""A first run: enrol drawn walkers over HTTP, then identify them and a stranger."""

import io
import shlex
import zipfile

import httpx
from PIL import Image

from gaitid.access.first_key import KEY_FILE, read_first_key
from gaitid.errors import SetupError
from gaitid.settings import Settings
from gaitid_model.synthetic import Walker

ENROLLED = (1, 2, 3)
STRANGER = 4


def run_demo(settings: Settings) -> None:
    url, key_file = f"http://{settings.host}:{settings.port}", settings.data_dir / KEY_FILE
    headers = {"Authorization": f"Bearer {read_first_key(settings.data_dir)}"}
    lines = ["", "The walkers are synthetic: drawn figures, not people.", ""]
    with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:

        def send(route: str, walker: int, take: int, **fields: str) -> httpx.Response:
            path = settings.data_dir / f"synthetic-{walker}-walk-{take}.zip"
            path.write_bytes(zipped_walk(walker, take))
            response = client.post(route, data=fields, files={"sequence": path.read_bytes()})
            if response.is_error:
                raise SetupError(f"{route} answered {response.text}")
            return response

        for walker in ENROLLED:
            name = f"Synthetic walker {walker}"
            send("/enroll", walker, 1, subject_id=f"synthetic-{walker}", name=name)
        for walker in (*ENROLLED, STRANGER):
            answer = send("/identify", walker, 2).json()
            lines.append(
                f"  synthetic-{walker} ({'enrolled' if walker in ENROLLED else 'stranger'}): "
                f"{answer['decision']:7} {answer['subject_id'] or '':11} "
                f"distance {answer['candidates'][0]['distance']:.2f}, "
                f"threshold {answer['threshold']:.2f}"
            )
    probe = settings.data_dir / f"synthetic-{ENROLLED[0]}-walk-2.zip"
    lines += [
        "",
        f"The service runs until Ctrl+C. Its API is described at {url}/docs. Try:",
        "",
        f'curl -H "Authorization: Bearer $(cat {shlex.quote(str(key_file))})" '
        f"-F {shlex.quote(f'sequence=@{probe}')} {url}/identify",
        "",
    ]
    print("\n".join(lines), flush=True)


def zipped_walk(walker: int, take: int) -> bytes:
    """One of a drawn walker's walks, as a zip of PNG frames."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, frame in enumerate(Walker.from_seed(walker).walk(100 * walker + take), 1):
            with archive.open(f"{number:03d}.png", "w") as file:
                Image.fromarray(frame).save(file, "PNG")
    return buffer.getvalue()
