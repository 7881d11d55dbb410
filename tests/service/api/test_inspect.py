import io
import json
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image

from benchmarks.forms import as_rle, as_tar, as_video, pngs
from benchmarks.harness import as_npy
from gaitid.ingest.formats import bits
from tests import walks

WALK, FRAMES = walks.raw(), walks.normalised()
UPLOADS = {
    "tar.gz": lambda: as_tar(pngs(WALK)),
    "video": lambda: as_video(WALK.repeat(2, axis=0), fps=50),
    "RLE": lambda: json.dumps(as_rle(WALK)).encode(),
    "bits": lambda: bits.write(FRAMES),
}


def cells(png):
    sheet = np.asarray(Image.open(io.BytesIO(png)))
    return sheet.reshape(-1, 64, 16, 44).swapaxes(1, 2).reshape(-1, 64, 44)


@pytest.mark.parametrize("form", UPLOADS)
def test_the_picture_shows_the_gei_and_the_frames_of_a_part_or_a_raw_body(server, form):
    upload = UPLOADS[form]()
    answer = server.client.post("/inspect", files={"sequence": ("notes.txt", upload)}).json()
    assert answer["quality"]["frames_used"] == 48
    assert answer["quality"]["fps"] == (50 if form == "video" else 25)
    with urlopen(answer["picture"]) as picture:
        png = picture.read()
    np.testing.assert_allclose(cells(png)[0], 255 * FRAMES.mean(axis=0), atol=0.501)
    np.testing.assert_array_equal(cells(png)[1:49], 255 * FRAMES)
    assert not cells(png)[49:].any()

    headers = {"accept": "image/png", "content-type": "application/json"}
    alone = server.client.post("/inspect", content=upload, headers=headers)
    assert (alone.headers["content-type"], alone.content) == ("image/png", png)


def test_a_video_matches_the_bits_that_were_enrolled(server, gallery):
    server.enroll("one", UPLOADS["bits"](), gallery=gallery)
    answer = server.identify(UPLOADS["video"](), gallery=gallery)
    assert answer["subject_id"] == "one" and answer["candidates"][0]["distance"] < 0.01


@pytest.mark.parametrize("route", ["/inspect", "/identify"])
def test_a_refused_walk_has_its_quality_too(server, route):
    problem = server.post(route, as_npy([*WALK[:5], *WALK[:9] * 0])).json()
    assert (problem["status"], problem["code"]) == (422, "too_few_frames")
    assert problem["quality"] == {
        "frames_received": 14,
        "frames_used": 0,
        "frames_dropped": {"blank": 9},
        "fps": 25,
        "warnings": [],
    }
