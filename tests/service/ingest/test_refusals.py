import gzip
import io
import json
import pickle
import tarfile
import zipfile

import cv2
import numpy as np
import pytest

from benchmarks.forms import as_npz, as_pages, as_rle, as_tar, as_video, encode, pngs
from benchmarks.harness import as_npy
from gaitid.bench.inputs import as_zip
from gaitid.datasets.layouts import find_sequences
from gaitid.errors import Problem
from gaitid.ingest.files import File
from gaitid.ingest.formats import bits
from gaitid.ingest.sequence import read_walk
from gaitid_model.gei import gei
from tests import walks
from tests.walks import clean, crop, read

WALK = walks.raw(frames=20)
FRAMES = pngs(WALK)
RLE = as_rle(WALK)


def dice():
    return np.random.default_rng(0)


def encrypted():
    data = bytearray(as_zip(FRAMES))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


def bzipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("walk.npy", as_npy(WALK))
    return buffer.getvalue()


def linked():
    link = tarfile.TarInfo("000.png")
    link.type, link.linkname = tarfile.SYMTYPE, "001.png"
    return link.tobuf() + as_tar(FRAMES, "w")


def cut_between_files():
    data = as_tar(FRAMES, "w")
    return data[: data.index(b"019.png")]


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def cut(data):
    return data[: len(data) * 3 // 4]


def as_json(document):
    return json.dumps(document).encode()


def with_frame_7(entry):
    return as_json([*RLE[:6], entry, *RLE[7:]])


def scene(masks):
    """A person in coloured clothes before a textured wall."""
    wall = cv2.resize(dice().integers(60, 200, (12, 16, 3), np.uint8), masks.shape[:0:-1])
    return np.where(masks[..., None], wall[::-1] // 3, wall)


def blobs():
    fields = dice().standard_normal((40, 120, 90))
    return np.array([cv2.GaussianBlur(field, (0, 0), 10) > 0.012 for field in fields])


def in_turns(*walkers):
    return np.stack([walks.normalised(n) for n in walkers], axis=1).reshape(-1, 64, 44)


def stretched(masks, size):
    return as_npy([cv2.resize(crop(mask), size) for mask in masks])


FILES = [
    ("empty_sequence", "empty", lambda: b""),
    ("empty_sequence", "empty", lambda: as_zip({})),
    ("empty_sequence", "empty", lambda: as_json([])),
    ("unsupported_format", "'upload'", lambda: b"hello"),
    ("unsupported_format", "gaitid convert", lambda: pickle.dumps(WALK)),
    ("unsupported_format", "gaitid convert", lambda: pickle.dumps(WALK[:2], 0)),
    (
        "unsupported_format",
        "'w/data.pkl' is a pickle",
        lambda: as_zip({"w/data/0": b"\1", "w/data.pkl": pickle.dumps({})}),
    ),
    ("unsupported_format", "'007.png' is empty", lambda: as_zip(FRAMES | {"007.png": b""})),
    ("unsupported_format", "'7.dat'", lambda: as_zip(pngs(WALK, "{}.dat") | {"7.dat": b"?"})),
    ("unsupported_format", "Deflate", bzipped),
    ("unsupported_format", "tar.gz", lambda: as_tar(FRAMES, "w:xz")),
    ("unsupported_format", "'000.png' is a link", linked),
    ("unsupported_format", "GAITBIT2", lambda: b"GAITBIT2" + bytes(4)),
    ("encrypted_archive", "password", encrypted),
    ("corrupt_file", "incomplete", lambda: as_zip(FRAMES)[:-300]),
    ("corrupt_file", "'007.png'", lambda: as_zip(FRAMES | {"007.png": FRAMES["007.png"][:300]})),
    ("corrupt_file", "'001.png'", lambda: flipped(as_zip(FRAMES), 200)),
    ("corrupt_file", "incomplete", lambda: cut(as_tar(FRAMES))),
    ("corrupt_file", "after 18 files", cut_between_files),
    ("corrupt_file", "CRC", lambda: flipped(as_tar(FRAMES), -6)),
    ("corrupt_file", "incomplete", lambda: cut(gzip.compress(as_npy(WALK)))),
    ("corrupt_file", "'upload'", lambda: as_npy(WALK)[:-1]),
    ("corrupt_file", "incomplete", lambda: cut(as_pages(WALK, "GIF"))),
    ("corrupt_file", "incomplete", lambda: cut(as_pages(WALK, "TIFF"))),
    ("corrupt_file", "incomplete", lambda: cut(as_pages(WALK, "TIFF", compression="tiff_lzw"))),
    ("corrupt_file", "incomplete", lambda: cut(as_pages(WALK, "PNG"))),
    ("bad_rle", "one whole JSON document", lambda: cut(as_json(RLE))),
    ("corrupt_file", "take 7052 bytes", lambda: bits.write(clean(WALK))[:-352]),
    ("corrupt_file", "pickled objects", lambda: as_npy(np.array([{}], object))),
    ("bad_array", "NaN or infinity in frame 1", lambda: as_npy(np.where(WALK, np.nan, 0))),
    ("bad_array", "(7,)", lambda: as_npy(np.zeros(7))),
    ("bad_array", "(64, 44, 48)", lambda: as_npy(np.moveaxis(walks.normalised(), 0, 2))),
    ("bad_array", "(240, 352, 48)", lambda: as_npy(np.moveaxis(walks.raw(), 0, 2))),
    ("bad_array", "<U1", lambda: as_npy(np.full((20, 8, 8), "a"))),
    ("bad_rle", "no list of masks", lambda: as_json({"hello": 1})),
    ("bad_rle", "frame 7 is a polygon", lambda: with_frame_7({"segmentation": [[1, 2, 3, 4]]})),
    ("bad_rle", "frame 7 has no valid size", lambda: with_frame_7({"counts": [1]})),
    ("bad_rle", "frame 7 has no valid counts", lambda: with_frame_7(RLE[0] | {"counts": "b'1'"})),
    ("bad_rle", "frame 7 do not add up", lambda: with_frame_7(RLE[0] | {"counts": [5, 5]})),
    ("bad_rle", "frame 7 do not add up", lambda: with_frame_7(RLE[0] | {"size": [9, 9]})),
    ("bad_frame_rate", "`fps`", lambda: as_video(WALK, fps=1)),
    ("several_sequences", "'a'", lambda: as_zip(pngs(WALK, "a/{}.png") | pngs(WALK, "b/{}.png"))),
    ("several_sequences", "'b1'", lambda: as_tar(pngs(WALK, "a{}") | pngs(WALK, "b{}"))),
    ("several_sequences", "'1_id2'", lambda: pngs(WALK, "{}_id1") | pngs(WALK, "{}_id2")),
    ("several_sequences", "suffix", lambda: FRAMES | pngs(WALK, "{:03d}.jpg")),
    ("bad_frame_rate", "`fps`", lambda: as_json({"fps": "n/a", "frames": RLE})),
    ("frames_out_of_order", "`fps`", lambda: as_npy(dice().permutation(walks.normalised()))),
    ("frames_out_of_order", "one person's", lambda: as_npy(in_turns(1, 2))),
    ("several_sequences", "'a.npy'", lambda: as_npz(a=WALK, b=WALK)),
    ("several_sequences", "'a.mp4'", lambda: as_zip(FRAMES | {"a.mp4": as_video(WALK)})),
    ("several_sequences", "'a.zip'", lambda: dict.fromkeys(["a.zip", "b.zip"], as_zip(FRAMES))),
    ("several_sequences", "one array after another", lambda: as_npy(WALK) * 2),
    ("several_people", "2 masks for frame 7", lambda: with_frame_7(RLE[:2])),
    ("several_people", "2 tracks", lambda: as_json([{"segmentations": RLE}] * 2)),
    (
        "several_people",
        "2 masks for image_id 1",
        lambda: as_json([{"image_id": 1, "segmentation": RLE[0]}] * 2),
    ),
    ("no_figure", "20 of 20", lambda: as_npy(dice().random((20, 64, 44)) < 0.3)),
    ("no_figure", "20 of 20", lambda: as_npy(dice().random((20, 240, 352)) < 0.05)),
    ("no_figure", "no upright figure", lambda: pngs(blobs())),
    ("not_a_mask", "Segment", lambda: as_npy(dice().integers(0, 256, (20, 60, 80, 3), np.uint8))),
]
CONTENT = [
    ("too_few_frames", "single picture", lambda m: encode(m[0])),
    ("too_few_frames", "gait energy image", lambda m: encode(np.uint8(255 * gei(clean(m))))),
    ("too_few_frames", "gait energy image", lambda m: as_npy(gei(clean(m)))),
    ("too_few_frames", "11 of 11", lambda m: as_npy(m[:11])),
    ("too_few_frames", "20 are blank", lambda m: as_npy(m * 0)),
    ("too_few_frames", "20 are blank", lambda m: as_npy(m | 255)),
    ("too_few_frames", "20 are blank", lambda m: as_npy(m // 2)),
    ("too_few_frames", "partly outside", lambda m: as_npy([halved(mask) for mask in m])),
    ("no_motion", "same pose", lambda m: as_npy(m[[0] * 20])),
    ("no_motion", "same pose", lambda m: as_npy([np.roll(m[9], n, 1) for n in range(20)])),
    ("no_motion", "same pose", lambda m: as_video(m[[0] * 20], crf="35")),
    (
        "no_figure",
        "border",
        lambda m: as_npy(np.pad(m, ((0, 0), (1, 1), (1, 1)), constant_values=255)),
    ),
    (
        "no_figure",
        "margin",
        lambda m: as_npy(np.pad(m, ((0, 0), (40, 40), (40, 40)), constant_values=255)),
    ),
    ("not_a_mask", "frame 1 of 'upload'", lambda m: as_video(scene(m))),
    ("not_a_mask", "'001.png'", lambda m: pngs(scene(m)[..., 0])),
    ("not_a_mask", "Segment", lambda m: as_npy(m & dice().integers(0, 200, m.shape, np.uint8))),
    ("not_a_mask", "Segment", lambda m: as_npy(m[..., None] & scene(m * 0))),
    ("several_people", "starting with '001.png'", lambda m: pngs(m | np.roll(m, 176, axis=2))),
    (
        "several_people",
        "more than one",
        lambda m: as_npy(m | np.roll(m, len(crop(m[0])) // 5, axis=2)),
    ),
    ("several_people", "more than one", lambda m: as_npy(np.concatenate([m, m * 0, m], axis=1))),
    ("several_people", "20 of 60", lambda m: as_npy([*m, *(m | np.roll(m, 176, axis=2)), *m])),
    ("stretched_frames", "aspect ratio", lambda m: stretched(m, (64, 64))),
    ("stretched_frames", "aspect ratio", lambda m: stretched(m, (128, 256))),
]


def halved(mask):
    middle = int(np.median(np.nonzero(mask)[1]))
    return np.pad(mask[:, middle:], ((0, 0), (0, middle)))


def assert_refused(upload, code, cause):
    with pytest.raises(Problem) as refusal:
        read(upload)
    assert refusal.value.code == code and cause in refusal.value.detail, refusal.value.detail
    assert 400 <= refusal.value.status < 500


@pytest.mark.parametrize(("code", "cause", "make"), FILES)
def test_a_file_that_cannot_be_used_is_refused_with_its_code_and_the_cause(code, cause, make):
    assert_refused(make(), code, cause)


@pytest.mark.parametrize(("code", "cause", "make"), CONTENT)
def test_frames_that_are_no_walk_are_refused_with_their_code_and_the_cause(
    masks, code, cause, make
):
    assert_refused(make(masks), code, cause)


def test_a_form_that_holds_each_frame_twice_is_refused():
    with pytest.raises(Problem, match="several walks"):
        read_walk([File.of(*item) for item in [*FRAMES.items()] * 2])


def test_no_raw_casia_a_walk_is_refused_or_loses_more_than_its_ends(casia):
    qualities = [entry.read().quality for entry in find_sequences(casia / "casia-a")]
    assert len(qualities) == 60
    for quality in qualities:
        assert set(quality.frames_dropped) <= {"cut_off"} and not quality.warnings
        assert quality.frames_used > 0.9 * quality.frames_received


def test_under_one_in_a_hundred_casia_b_sequences_is_refused(casia):
    entries, refused = find_sequences(casia / "casia-b", "100..124"), []
    for entry in entries:
        try:
            entry.read()
        except Problem as problem:
            refused.append(problem.code)
    assert len(entries) > 2700 and len(refused) < len(entries) / 100
    assert set(refused) == {"too_few_frames"}
