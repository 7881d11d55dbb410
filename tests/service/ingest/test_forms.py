"""Each way of saving a walk gives the clean frames, for a generated walk and a real one."""

import gzip
import json
import random
from itertools import groupby

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.forms import as_npz, as_pages, as_rle, as_tar, as_video, encode, pngs
from benchmarks.harness import as_npy
from gaitid.bench.inputs import as_zip
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from tests.walks import clean, crop, overlap, read, shadowed


def shuffled(items):
    return random.Random(0).sample(list(items), len(items))


def loose(files):
    return dict(shuffled(files.items()))


def zipped(files):
    return as_zip(loose(files))


def each(convert, kind="PNG", **options):
    return lambda masks: loose(
        {f"{n}.{kind}": encode(convert(mask), kind, **options) for n, mask in enumerate(masks)}
    )


def palette(mask, colours):
    image = Image.fromarray(mask // 255)
    image.putpalette(colours)
    return image


def paint(masks, background, person):
    return np.where(masks[..., None], np.uint8(person), np.uint8(background))


def parsed(mask):
    colours = np.uint8([[128, 0, 0], [0, 85, 0], [255, 85, 0], [0, 0, 85]])
    return mask[..., None] & colours[np.arange(len(mask)) // 30 % 4, None]


def on_a_floor(mask):
    picture = np.dstack([mask] * 3)
    picture[200:, :, 2] |= 100
    return picture


def cut_out(mask):
    return np.dstack([np.random.default_rng(0).integers(0, 256, (*mask.shape, 3), np.uint8), mask])


def speckled(masks):
    specks = np.random.default_rng(0).random(masks.shape) < 0.002
    near = np.stack([cv2.dilate(mask, np.ones((3, 3), np.uint8)) for mask in masks])
    return np.where(specks & (near == 0), np.uint8(255), masks)


def turned_by_exif(masks):
    exif = Image.Exif()
    exif[0x0112] = 6
    return each(np.rot90, "JPEG", quality=95, exif=exif)(masks)


def as_json(document, encoding="utf-8", **options):
    return json.dumps(document, **options).encode(encoding)


def plain_counts(mask):
    runs = [len(list(run)) for _, run in groupby(mask.T.ravel().tolist())]
    return {"size": mask.shape, "counts": runs}


def coco_file(masks):
    ids = shuffled(range(len(masks)))
    images = [{"id": image, "file_name": f"f{n}.jpg"} for n, image in enumerate(ids)]
    found = [
        {"image_id": image, "category_id": 1, "segmentation": rle}
        for image, rle in zip(ids, as_rle(masks), strict=True)
    ]
    return as_json({"images": images, "annotations": shuffled(found)})


def documented_bits(frames):
    return b"GAITBIT1" + len(frames).to_bytes(4, "little") + np.packbits(frames).tobytes()


def widened(frames):
    return np.pad(frames, ((0, 0), (0, 0), (10, 10)))


def doubled(frames):
    return frames.repeat(2, axis=1).repeat(2, axis=2)


MAC = {"__MACOSX/w/._001.png": b"\0\5\26\7", "w/.DS_Store": b"\0", "w/Thumbs.db": b"?"}
SIDE = {"README": b"Walk 1", "make.py": b"pass", "meta.json": b"{}", "a/notes.pdf": b"%PDF-1.4"}
CONTAINERS = {
    "frame files": lambda m: loose(pngs(m)),
    "zip": lambda m: zipped(pngs(m)),
    "tar": lambda m: as_tar(loose(pngs(m, "./{}.png")), "w"),
    "tar.gz": lambda m: as_tar(loose(pngs(m, "Gång/{}.png"))),
    "npy": as_npy,
    "gzipped npy": lambda m: gzip.compress(as_npy(m)),
    "npz": lambda m: as_npz(frames=m),
    "npz with annotations": lambda m: as_npz(masks=m, boxes=np.ones((20, 4)), subject="p1"),
    "npz with key points": lambda m: as_npz(m, np.ones((20, 17, 2)), m[0], *range(11)),
    "npz of frames": lambda m: as_npz(*m, boxes=np.ones((20, 4)), subject="p1"),
    "zipped npz": lambda m: as_zip({"walk.npz": as_npz(m), "__MACOSX/._walk.npz": b"\0"}),
    "an array for each frame": lambda m: loose({f"{n}.npy": as_npy(x) for n, x in enumerate(m)}),
    "GIF": lambda m: as_pages(m, "GIF"),
    "TIFF": lambda m: as_pages(m, "TIFF"),
    "fax TIFF": lambda m: as_pages(m > 0, "TIFF", compression="group4"),
    "animated PNG": lambda m: as_pages(m, "PNG"),
    "animated WebP": lambda m: as_pages(m, "WEBP", lossless=True),
    "H.264 in mp4": as_video,
    "MPEG-4 in avi": lambda m: as_video(m, "avi", "mpeg4", b="1M"),
    "Motion JPEG in avi": lambda m: as_video(m, "avi", "mjpeg", pixels="yuvj420p", b="4M"),
    "VP9 in webm": lambda m: as_video(m, "webm", "libvpx-vp9", crf="20"),
    "FFV1 in mkv": lambda m: as_video(m, "matroska", "ffv1", pixels="gray"),
    "zipped video": lambda m: as_zip({"walk.mp4": as_video(m), "thumb.jpg": encode(m[0], "JPEG")}),
    "RLE, compressed": lambda m: as_json(as_rle(m)),
    "RLE, plain counts": lambda m: as_json([plain_counts(mask) for mask in m]),
    "RLE from PowerShell": lambda m: as_json({"frames": as_rle(m)}, "utf-16", indent=4),
    "RLE with a BOM": lambda m: as_json({"masks": as_rle(m)}, "utf-8-sig"),
    "RLE by frame number": lambda m: as_json(loose(dict(enumerate(as_rle(m))) | {"fps": 25})),
    "RLE in a COCO file": coco_file,
    "RLE with frame numbers": lambda m: as_json(
        shuffled([{"frame": n, "segmentation": rle} for n, rle in enumerate(as_rle(m))])
    ),
    "RLE with side files": lambda m: zipped(SIDE | {"masks.json": as_json(as_rle(m))}),
    "RLE as a track": lambda m: as_json([{"video_id": 1, "segmentations": as_rle(m)}]),
    "RLE for each frame": lambda m: zipped(
        {f"{n}.json": as_json([rle]) for n, rle in enumerate(as_rle(m))} | SIDE
    ),
    "packed bits": lambda m: documented_bits(clean(m)),
}
NAMES = {
    "unpadded numbers": lambda m: zipped(pngs(m, "Gång/步/F{}.PNG")),
    "mixed case": lambda m: loose({f"{'fF'[n % 2]}{n}.png": encode(x) for n, x in enumerate(m)}),
    "times as names": lambda m: loose({f"t_{n / 25}.png": encode(x) for n, x in enumerate(m)}),
    "misleading suffix": lambda m: zipped(pngs(m, "{}.dat") | SIDE),
    "no suffix": lambda m: zipped(pngs(m, "{}") | SIDE),
    "zip from macOS": lambda m: zipped(pngs(m, "w/{:03d}.png") | MAC | {"w/": b""}),
    "tar from macOS": lambda m: as_tar(loose(pngs(m, "w/{}.png") | MAC | {"w/._1.png": b"\0"})),
    "zip with backslashes": lambda m: zipped(pngs(m, "a\\b\\{}.png") | {"notes.txt": b"hello"}),
    "zip of a hidden folder": lambda m: zipped(pngs(m, ".cache/{}.png")),
    "side files": lambda m: as_tar(loose(pngs(m, "a/{}.png") | SIDE)),
    "key points for each frame": lambda m: as_tar(
        loose(pngs(m) | {f"{n}.dat": b"1 2" for n in range(20)})
    ),
    "a preview": lambda m: zipped(pngs(m, "w/{}.png") | {"preview.jpg": encode(m[0], "JPEG")}),
}
FRAMES = {
    "1-bit PNG": each(lambda mask: mask > 0),
    "0/1 PNG": each(lambda mask: mask // 255),
    "class 15 PNG": each(lambda mask: mask // 17),
    "16-bit PNG": each(lambda mask: mask.astype(np.uint16) * 257),
    "16-bit 0/1 PNG": each(lambda mask: mask.astype(np.uint16) // 255),
    "RGB PNG": each(lambda mask: np.dstack([mask] * 3)),
    "opaque RGBA PNG": each(lambda mask: np.dstack([mask] * 3 + [mask | 255])),
    "mask in alpha": each(lambda mask: np.dstack([mask & 0] * 3 + [mask])),
    "grey and alpha": each(lambda mask: np.dstack([mask | 255, mask])),
    "half-transparent overlay": each(lambda mask: paint(mask, [0] * 4, [30, 144, 255, 100])),
    "cut-out": each(cut_out, compress_level=0),
    "red on black palette": each(lambda mask: palette(mask, [0, 0, 0, 128, 0, 0])),
    "palette with white first": each(lambda mask: palette(~mask, [255] * 3 + [0] * 3)),
    "transparent palette": each(lambda mask: palette(mask, [9] * 6), transparency=0),
    "Matplotlib's colours": each(lambda mask: paint(mask, [68, 1, 84], [253, 231, 37])),
    "parts in colours": each(parsed),
    "parts in greys": each(lambda mask: parsed(mask).max(axis=2)),
    "red with a shadow": each(
        lambda m: np.where(m[..., None], [255, 0, 0], shadowed(m)[..., None]).astype(np.uint8)
    ),
    "white over a navy floor": each(on_a_floor),
    "transparent colour": each(
        lambda mask: cut_out(mask)[..., :3] & mask[..., None] | 1,
        transparency=(1, 1, 1),
        compress_level=0,
    ),
    "red on white": each(lambda mask: paint(mask, [255] * 3, [255, 0, 0])),
    "dark on light": each(lambda mask: ~mask),
    "dark on light, 0/1": each(lambda mask: ~mask // 255),
    "shadow at 127": each(shadowed),
    "shadow at 50": each(lambda mask: np.where(shadowed(mask) == 127, np.uint8(50), mask)),
    "shadow, dark on light": each(lambda m: np.where(shadowed(m) == 127, np.uint8(127), ~m)),
    "specks": lambda m: pngs(speckled(m)),
    "JPEG": each(lambda mask: mask, "JPEG", quality=90),
    "JPEG, dark on light": each(lambda mask: ~mask, "JPEG"),
    "JPEG turned by EXIF": turned_by_exif,
    "BMP": each(lambda mask: mask, "BMP"),
    "PGM": each(lambda mask: mask, "PPM"),
    "WebP": each(lambda mask: mask, "WEBP", lossless=True),
    "lossy WebP": each(lambda mask: mask, "WEBP"),
    "bool": lambda m: as_npy(m > 0),
    "0/1 int64": lambda m: as_npy(m.astype(np.int64) // 255),
    "0/1 float": lambda m: as_npy(m / 255),
    "0/255 float": lambda m: as_npy(m.astype(np.float32)),
    "faint matte": lambda m: as_npy((m / 255 * 0.9 + 0.04).astype(np.float16)),
    "logits": lambda m: as_npy(np.where(m, 11, -3) + np.random.default_rng(0).random(m.shape)),
    "big-endian, Fortran order": lambda m: as_npy(np.asfortranarray(m.astype(">u2"))),
    "channel last": lambda m: as_npy(m[..., None]),
    "channel first": lambda m: as_npy(m[:, None]),
    "three channels": lambda m: as_npy(np.stack([m] * 3, axis=1)),
    "a batch of one": lambda m: as_npy(m[None]),
    "normalised 64×44": lambda m: pngs(clean(m) * 255),
    "normalised 64×64": lambda m: as_npy(widened(clean(m))),
    "normalised 128×88": lambda m: pngs(doubled(clean(m)) * 255),
    "normalised 128×128": lambda m: as_npy(doubled(widened(clean(m)))),
}
FORMS = CONTAINERS | NAMES | FRAMES


def corner_padded(masks):
    crops = [crop(mask) for mask in masks]
    height, width = np.max([one.shape for one in crops], axis=0)
    return as_npy([np.pad(c, ((0, height - len(c)), (0, width - c.shape[1]))) for c in crops])


def loosely_cropped(mask):
    return np.pad(crop(mask), np.random.default_rng(mask.sum()).integers(0, 12, (2, 2)))


def letterboxed(mask):
    tight = crop(mask)
    scaled = cv2.resize(tight, (128 * tight.shape[1] // len(tight), 128))
    return np.pad(scaled, ((0, 0), (0, 128 - scaled.shape[1])))


def with_void(mask):
    """As Pascal VOC has it: 1 within a rim of 255."""
    return np.where(cv2.erode(mask, np.ones((3, 3), np.uint8)), np.uint8(1), mask)


def enlarged(masks):
    return pngs([cv2.resize(mask, None, fx=3, fy=3) for mask in masks])


# These move the outline by part of a pixel. The number is the least overlap with the clean frames.
NEAR_FORMS = {
    "tight crops": (0.9, each(crop)),
    "tight crops, dark on light": (0.9, each(lambda mask: ~crop(mask))),
    "loose crops": (0.9, each(loosely_cropped)),
    "crops padded into one array": (0.9, corner_padded),
    "crops padded to 128×128": (0.88, each(letterboxed)),
    "class 1 with a rim of 255": (0.99, each(with_void)),
    "grey 135 in JPEG": (0.95, each(lambda mask: mask & 135, "JPEG")),
    "green matte": (
        0.85,
        each(lambda m: cv2.GaussianBlur(paint(m, [0] * 3, [0, 191, 0]), (0, 0), 1)),
    ),
    "three times the size": (0.88, enlarged),
    "soft matte": (0.88, lambda m: as_npy([cv2.GaussianBlur(x / 255, (0, 0), 1.5) for x in m])),
    "very soft matte": (0.85, each(lambda mask: cv2.GaussianBlur(mask, (0, 0), 3))),
    "shadow in JPEG": (0.98, each(shadowed, "JPEG")),
    "shadow in H.264": (0.97, lambda m: as_video(shadowed(m))),
    "shadow in MPEG-4": (0.97, lambda m: as_video(shadowed(m), "avi", "mpeg4", b="1M")),
    "dark red in JPEG": (0.9, each(lambda mask: paint(mask, [0] * 3, [128, 0, 0]), "JPEG")),
    "green on black video": (0.9, lambda m: as_video(paint(m, [0] * 3, [0, 255, 0]))),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_frames(masks, form):
    walk = read(FORMS[form](masks))
    np.testing.assert_array_equal(walk.frames, clean(masks))
    assert walk.quality.frames_received == walk.quality.frames_used == 20
    assert walk.quality.warnings == ["short_sequence"]


@pytest.mark.parametrize("form", NEAR_FORMS)
def test_a_resampled_or_lossy_form_gives_nearly_the_clean_frames(masks, form):
    least, save = NEAR_FORMS[form]
    walk = read(save(masks))
    assert overlap(walk.frames, clean(masks)) > least
    assert walk.frames.mean() == pytest.approx(clean(masks).mean(), rel=0.04)
    assert walk.quality.warnings == ["short_sequence"]


def test_parts_of_one_name_keep_their_order(masks):
    walk = read_walk([File.of("blob", encode(mask)) for mask in masks])
    np.testing.assert_array_equal(walk.frames, clean(masks))


@pytest.mark.parametrize(
    "form", ["npy", "H.264 in mp4", "RLE, compressed", "cut-out", "dark on light", "logits"]
)
def test_blank_frames_at_either_end_are_counted_and_left_out(masks, form):
    walk = read(FORMS[form](np.pad(masks, ((2, 1), (0, 0), (0, 0)))))
    np.testing.assert_array_equal(walk.frames, clean(masks))
    assert walk.quality.model_dump() == {
        "frames_received": 23,
        "frames_used": 20,
        "frames_dropped": {"blank": 3},
        "fps": 25,
        "warnings": ["short_sequence"],
    }
