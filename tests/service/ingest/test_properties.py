"""Seeded: every run draws the same examples."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from benchmarks.forms import as_npz, as_pages, as_rle, as_tar, as_video, encode, pngs
from benchmarks.harness import as_npy
from gaitid.api.fields import Upload
from gaitid.api.parsing import parse_upload
from gaitid.bench.inputs import as_zip
from gaitid.errors import Problem
from gaitid.ingest.files import File
from gaitid.ingest.formats import bits, open_file
from gaitid.ingest.selection import frame_files
from tests import walks
from tests.walks import clean, read

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)

WALK = np.ascontiguousarray(walks.raw(frames=14)[:, ::3, ::3][:, :, :116])
SAVERS = {
    "zip": lambda: as_zip(pngs(WALK)),
    "tar": lambda: as_tar(pngs(WALK), "w"),
    "tar.gz": lambda: as_tar(pngs(WALK)),
    "npy": lambda: as_npy(WALK),
    "npz": lambda: as_npz(WALK),
    "GIF": lambda: as_pages(WALK, "GIF"),
    "TIFF": lambda: as_pages(WALK > 0, "TIFF"),
    "WebP": lambda: as_pages(WALK, "WEBP", lossless=True),
    "PNG": lambda: encode(WALK[0]),
    "JPEG": lambda: encode(WALK[0], "JPEG"),
    "mp4": lambda: as_video(WALK),
    "avi": lambda: as_video(WALK, "avi", "mpeg4"),
    "webm": lambda: as_video(WALK, "webm", "libvpx"),
    "RLE": lambda: json.dumps(as_rle(WALK)).encode(),
    "bits": lambda: bits.write(clean(WALK)),
}
WITH_CHECKSUM = {"tar.gz", "npz"}


@cache
def saved(form):
    return SAVERS[form]()


def frames_or_refusal(upload):
    """Anything but a refusal would be a 500."""
    try:
        frames = read(upload).frames
    except Problem as problem:
        assert 400 <= problem.status < 500 and problem.detail.encode()
        return None
    assert frames.shape[1:] == (64, 44) and len(frames) >= 12 and frames.max() == 1
    return frames


def decoded(data):
    return list(open_file(File.of("upload", data)).pictures)


@pytest.mark.parametrize("form", SAVERS)
@seeded
@given(
    st.lists(st.tuples(st.integers(-400, 400) | st.integers(), st.binary(max_size=4)), max_size=4)
)
def test_damaged_bytes_give_a_walk_or_a_refusal(form, changes):
    data = bytearray(saved(form))
    for position, replacement in changes:
        data[position % len(data) : position % len(data) + max(1, len(replacement))] = replacement
    frames = frames_or_refusal(bytes(data))
    if frames is not None and form in WITH_CHECKSUM:
        np.testing.assert_array_equal(frames, clean(WALK))


@pytest.mark.parametrize("form", sorted(SAVERS.keys() - {"JPEG", "PNG"}))
@settings(seeded, max_examples=60)
@given(st.floats(0, 1) | st.floats(0.9, 1))
def test_a_file_that_is_cut_short_is_refused_unless_its_frames_are_all_there(form, share):
    frames = frames_or_refusal(saved(form)[: int(share * len(saved(form)))])
    # A video states its length only roughly.
    assert frames is None or len(frames) >= len(WALK) - 2 * (form in ("avi", "webm"))


@seeded
@given(
    arrays.arrays(
        arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=5)
    )
)
def test_no_tiny_array_is_a_walk(array):
    assert frames_or_refusal(as_npy(array)) is None


KEYS = ["size", "counts", "segmentation", "segmentations", "annotations", "images", "frames"]
KEYS += ["image_id", "track_id", "id", "file_name", "fps", "1"]
VALUES = st.none() | st.integers() | st.floats() | st.text("0159Oo`P\ud800", max_size=5)
DOCUMENTS = st.recursive(
    VALUES | st.just({"size": [2, 2], "counts": [1, 3]}),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@settings(seeded, max_examples=300)
@given(DOCUMENTS)
def test_no_small_json_document_is_a_walk(document):
    assert frames_or_refusal(json.dumps(document).encode()) is None


@seeded
@given(arrays.arrays(bool, arrays.array_shapes(min_dims=2, max_dims=2, max_side=300)))
def test_rle_is_decoded_as_pycocotools_encodes_it(mask):
    [picture] = decoded(json.dumps(as_rle([mask * np.uint8(255)])).encode())
    np.testing.assert_array_equal(picture, mask)


@seeded
@given(arrays.arrays(bool, st.tuples(st.integers(0, 3), st.just(64), st.just(44))))
def test_packed_bits_come_back_as_they_were(frames):
    assert np.array_equal(np.reshape(decoded(bits.write(frames)), frames.shape), frames)


@seeded
@given(
    st.text(st.characters(categories=["L"]), max_size=6),
    st.lists(st.integers(0, 10**6), min_size=2, max_size=30, unique=True),
    st.integers(0, 7),
)
def test_frames_are_ordered_by_their_number_whatever_the_prefix(prefix, numbers, digits):
    names = {number: f"{prefix}_{number:0{digits}d}.png" for number in numbers}
    ordered = frame_files([File.of(name, b"?") for name in names.values()])
    assert [file.name for file in ordered] == [names[number] for number in sorted(numbers)]


@seeded
@given(st.lists(st.text(max_size=12) | st.text("./\\1²٣a:", max_size=6), max_size=14))
def test_any_names_give_a_walk_or_a_refusal(names):
    frames_or_refusal(dict(zip(names, pngs(WALK).values(), strict=False)))


PIECES = [b"--b", b"--", b"\r\n", b"\r\n\r\n", b"\xff", b'; filename="', b'"', b"25"]
PIECES += [b'Content-Disposition: form-data; name="%s"' % name for name in (b"sequence", b"fps")]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.binary(max_size=8))
def test_any_form_gives_its_files_or_a_refusal(pieces, query):
    body = b"--b\r\n" + b"".join(pieces) + b"\r\n\r\nwalk\r\n--b--\r\n"
    try:
        _, files = parse_upload(Upload, "multipart/form-data; boundary=b", query, body)
    except Problem as problem:
        assert 400 <= problem.status < 500
    else:
        assert all(file.read() in body for file in files["sequence"])
