"""Each way of saving a walk gives the clean frames, for a generated walk and a real one."""

import io
import random

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.harness import as_npy, as_zip
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from gaitid_model.silhouette import normalise
from tests import walks
from tests.walks import encode, pngs


@pytest.fixture(scope="module", params=["generated", "real"])
def masks(request):
    if request.param == "generated":
        return walks.raw(frames=20)
    paths = sorted((request.getfixturevalue("casia") / "casia-a/a01/walk-1/front").iterdir())
    return np.stack([np.asarray(Image.open(path)) for path in paths[20:40]])


def loose(files):
    shuffled = [File(*item) for item in files.items()]
    random.Random(0).shuffle(shuffled)
    return shuffled


def zipped(files):
    return [File("upload", as_zip({file.name: file.data for file in loose(files)}))]


def array(frames):
    return [File("upload", as_npy(frames))]


def each(convert, kind="PNG", **options):
    return lambda masks: loose(
        {f"{n}.{kind}": encode(convert(mask), kind, **options) for n, mask in enumerate(masks)}
    )


def palette(mask, colours):
    image = Image.fromarray(mask // 255)
    image.putpalette(colours)
    return image


def pages(masks, kind):
    first, *rest = map(Image.fromarray, masks)
    return [File("walk", encode(first, kind, save_all=True, append_images=rest))]


def npz(masks):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, frames=masks)
    return [File("walk.npz", buffer.getvalue())]


def shadowed(mask):
    return np.maximum(mask, np.roll(mask, (9, 30), (0, 1)) // 2)


MAC = {"__MACOSX/w/._001.png": b"\0\5\26\7", "w/.DS_Store": b"\0", "w/Thumbs.db": b"?", "w/": b""}
FORMS = {
    "frame files": lambda m: loose(pngs(m)),
    "frame files of one name": lambda m: [File("blob", encode(mask)) for mask in m],
    "zip": lambda m: zipped(pngs(m)),
    "unpadded numbers": lambda m: zipped(pngs(m, "Gång/F{}.PNG")),
    "zip from macOS": lambda m: zipped(pngs(m, "w/{:03d}.png") | MAC),
    "zip with backslashes": lambda m: zipped(pngs(m, "a\\b\\{}.png") | {"notes.txt": b"hello"}),
    "zip of a hidden folder": lambda m: zipped(pngs(m, ".cache/{}.png")),
    "times as names": lambda m: loose({f"t_{n / 25}.png": encode(x) for n, x in enumerate(m)}),
    "zip of an array": npz,
    "1-bit PNG": each(lambda mask: mask > 0),
    "0/1 PNG": each(lambda mask: mask // 255),
    "16-bit PNG": each(lambda mask: mask.astype(np.uint16) * 257),
    "RGB PNG": each(lambda mask: np.dstack([mask] * 3)),
    "opaque RGBA PNG": each(lambda mask: np.dstack([mask] * 3 + [mask | 255])),
    "mask in alpha": each(lambda mask: np.dstack([mask & 0] * 3 + [mask])),
    "red on black palette": each(lambda mask: palette(mask, [0, 0, 0, 128, 0, 0])),
    "dark on light": each(lambda mask: ~mask),
    "shadow at 127": each(shadowed),
    "JPEG": each(lambda mask: mask, "JPEG", quality=90),
    "BMP": each(lambda mask: mask, "BMP"),
    "PGM": each(lambda mask: mask, "PPM"),
    "WebP": each(lambda mask: mask, "WEBP", lossless=True),
    "GIF": lambda m: pages(m, "GIF"),
    "TIFF": lambda m: pages(m, "TIFF"),
    "uint8": array,
    "bool": lambda m: array(m > 0),
    "0/1 int64": lambda m: array(m.astype(np.int64) // 255),
    "0/255 float": lambda m: array(m.astype(np.float32)),
    "soft matte": lambda m: array((m / 255 * 0.9 + 0.04).astype(np.float16)),
    "big-endian, Fortran order": lambda m: array(np.asfortranarray(m.astype(">u2"))),
    "channel last": lambda m: array(m[..., None]),
    "channel first": lambda m: array(m[:, None]),
    "an array for each frame": lambda m: loose({f"{n}.npy": as_npy(x) for n, x in enumerate(m)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_frames(masks, form):
    walk = read_walk(FORMS[form](masks))
    np.testing.assert_array_equal(walk.frames, normalise(masks // 255)[0])
    assert walk.quality.frames_received == walk.quality.frames_used == 20


def test_tight_crops_of_varying_size_give_nearly_the_clean_frames(masks):
    def crop(mask):
        x, y, w, h = cv2.boundingRect(mask)
        return mask[y : y + h, x : x + w]

    frames, clean = read_walk(each(crop)(masks)).frames, normalise(masks // 255)[0]
    assert (frames & clean).sum() / (frames | clean).sum() > 0.85


def test_quality_counts_blank_frames_and_warns_of_a_short_walk(masks):
    quality = read_walk(array(np.pad(masks, ((2, 1), (0, 0), (0, 0))))).quality
    assert quality.model_dump() == {
        "frames_received": 23,
        "frames_used": 20,
        "frames_dropped": {"blank": 3},
        "warnings": ["short_sequence"],
    }


def test_a_walk_at_50_fps_is_played_at_25(masks):
    doubled = read_walk(array(masks.repeat(2, axis=0)), fps=50)
    np.testing.assert_array_equal(doubled.frames, normalise(masks // 255)[0])


def test_only_the_middle_of_a_long_walk_is_used_and_quality_says_so(masks):
    walk = read_walk(array(np.tile(masks, (10, 1, 1))))
    assert len(walk.frames) == 200
    assert (walk.quality.frames_used, walk.quality.warnings) == (192, ["long_sequence"])
