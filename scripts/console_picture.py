"""Remake docs/console.png from synthetic walkers: python -m scripts.console_picture"""

import io
import tempfile
from pathlib import Path

import cv2
from PIL import Image
from playwright.sync_api import expect

from gaitid.bench.inputs import RawWalk, as_zip
from gaitid.bench.served import running
from gaitid_model.synthetic import Walker
from scripts.browser import chromium, drop, sign_in

PICTURE = Path(__file__).resolve().parents[1] / "docs/console.png"
WALKERS = range(1, 6)


def zipped(walker: int, take: int) -> bytes:
    masks = Walker.from_seed(walker).walk(100 * walker + take, 60)
    return as_zip(RawWalk([cv2.imencode(".png", mask)[1].tobytes() for mask in masks]).files)


def screenshot(folder: Path) -> bytes:
    probe = folder / "walk.zip"
    probe.write_bytes(zipped(1, take=1))
    with running(folder, model="small") as server, chromium() as browser:
        for walker in WALKERS:
            server.enroll(f"walker-{walker}", zipped(walker, take=0))
        key = server.client.post("/keys", json={"role": "admin", "name": "operator"}).json()["key"]
        page = browser.new_page(viewport={"width": 1280, "height": 880}, reduced_motion="reduce")
        page.goto(str(server.client.base_url))
        sign_in(page, key)
        drop(page, probe)
        # The probe has two: its frames and their mean.
        expect(page.locator("canvas")).to_have_count(len(WALKERS) + 2, timeout=60_000)
        return page.screenshot(animations="disabled")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        picture = Image.open(io.BytesIO(screenshot(Path(folder))))
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
