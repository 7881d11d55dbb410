import cv2
import numpy as np
import pytest

from benchmarks.harness import as_npy
from gaitid.bench.inputs import as_zip
from gaitid.errors import Unusable
from gaitid.ingest.files import File
from gaitid.ingest.geis import is_smear
from gaitid.ingest.sequence import read_walk
from gaitid_model.cutout import Cutout
from gaitid_model.gei import gei
from tests import walks

MEAN = gei(walks.normalised())
GREY = np.round(255 * MEAN).astype(np.uint8)
DOUBLE = GREY.repeat(2, 0).repeat(2, 1)
STILL = walks.crop(walks.raw()[9])


def encoded(picture, suffix=".png"):
    return cv2.imencode(suffix, picture)[1].tobytes()


def read(data):
    return read_walk([File.of("gei", data)], takes_gei=True)


EXACT = {
    "png": encoded(GREY),
    "bmp": encoded(GREY, ".bmp"),
    "rgb": encoded(np.dstack([GREY] * 3)),
    "opaque": encoded(np.dstack([*[GREY] * 3, np.full_like(GREY, 255)])),
    "in the alpha": encoded(np.dstack([*[np.full_like(GREY, 255)] * 3, GREY])),
    "16 bits": encoded(GREY * np.uint16(257)),
    "inverted": encoded(~GREY),
    "floats": as_npy(MEAN),
    "floats to 255": as_npy(255 * MEAN.astype(float)),
    "a batch of one": as_npy(MEAN[None, None]),
    "64×64": encoded(np.pad(GREY, ((0, 0), (10, 10)))),
    "128×88": encoded(DOUBLE),
    "a margin of one pixel": encoded(np.pad(GREY, 1)),
    "zipped": as_zip({"gei.png": encoded(GREY), "notes.txt": b"?"}),
}
NEAR = {
    "jpeg": encoded(DOUBLE, ".jpg"),
    "240×240": encoded(cv2.resize(np.pad(GREY, ((0, 0), (10, 10))), (240, 240))),
    "in a scene": encoded(np.pad(DOUBLE, ((30, 50), (150, 20)))),
}


@pytest.mark.parametrize("form", EXACT)
def test_a_gei_is_read_to_the_grey_level(form):
    frames, quality = read(EXACT[form])
    assert np.abs(255 * gei(frames) - GREY).max() < 1.01
    assert (quality.frames_received, quality.frames_used, quality.warnings) == (1, 1, [])


@pytest.mark.parametrize("form", NEAR)
def test_one_of_another_size_is_aligned(form):
    assert np.abs(gei(read(NEAR[form]).frames) - MEAN).sum() < 0.13 * MEAN.sum()


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (walks.raw()[9], "is a still"),
        (walks.normalised()[9], "is a still"),
        (cv2.resize(STILL, None, None, 0.5, 0.5, cv2.INTER_AREA), "is a still"),
        (cv2.applyColorMap(GREY, cv2.COLORMAP_VIRIDIS), "in colour"),
        (np.zeros_like(GREY), "is blank"),
        (np.random.default_rng(0).integers(0, 256, (64, 44), np.uint8), "no upright|no steady"),
        (walks.raw().mean(axis=0).astype(np.uint8), "too wide"),
        (np.pad(DOUBLE, 20, constant_values=255), "a margin of another colour"),
        (~np.pad(np.pad(DOUBLE, 1, constant_values=255), 9), "axes"),
        (np.hstack([GREY[:, 6:-6]] * 2), "no steady"),
        (np.pad(np.resize(np.uint8([255, 60, 250]), (64, 23)), ((0, 0), (10, 11))), "noise"),
        (DOUBLE.T, "no upright|no steady"),
        (np.hstack([GREY] * 4), "no upright|no steady"),
    ],
)
def test_another_picture_is_refused_with_its_cause(picture, cause):
    with pytest.raises(Unusable, match=cause) as raised:
        read(encoded(picture))
    assert raised.value.code == "not_a_gei"


def test_real_geis_are_taken_as_they_are(casia):
    for path in sorted(casia.glob("casia-b/10[01]/*-01/*/*.npy")):
        grey = np.round(np.load(path).mean(axis=0)).astype(np.uint8)
        np.testing.assert_array_equal(np.round(255 * gei(read(encoded(grey)).frames)), grey)


@pytest.mark.parametrize("takes_gei", [False, True])
def test_several_geis_are_not_the_frames_of_a_walk(casia, takes_gei):
    paths = sorted(casia.glob("casia-b/100/*-01/*/*.npy"))
    means = [np.round(np.load(path).mean(axis=0)).astype(np.uint8) for path in paths]
    loose = [File.of(f"{number}.png", encoded(mean)) for number, mean in enumerate(means)]
    for files in (loose, loose[:11], loose[5::11], [File.of("all", as_npy(np.stack(means)))]):
        with pytest.raises(Unusable, match="each of a whole walk"):
            read_walk(files, takes_gei=takes_gei)


def test_blurred_frames_and_shadows_are_not_taken_for_geis():
    small = np.stack(
        [cv2.resize(mask, None, None, 0.4, 0.4, cv2.INTER_AREA) for mask in walks.raw()]
    )
    for masks in (small, walks.shadowed(small), 255 * walks.normalised()):
        blurred = np.stack([cv2.GaussianBlur(mask, (0, 0), 1.5) for mask in masks])
        assert not any(is_smear(Cutout.of(frame)) for frame in blurred)


def test_a_walk_stays_a_walk():
    np.testing.assert_array_equal(read(walks.upload()).frames, walks.normalised())
