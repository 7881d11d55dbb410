import io
import pickle
import random
import zipfile

import numpy as np
import pytest

from benchmarks.harness import as_npy, as_zip
from gaitid.datasets.layouts import find_sequences
from gaitid.errors import Problem
from gaitid.ingest import files
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from tests import walks
from tests.walks import encode, pngs

WALK = walks.raw(frames=20)
FRAMES = pngs(WALK)
RANDOM = np.random.default_rng(0)


def encrypted():
    data = bytearray(as_zip(FRAMES))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


def bzipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("walk.npy", as_npy(WALK))
    return buffer.getvalue()


CASES = [
    ("empty_sequence", "empty", lambda: b""),
    ("empty_sequence", "empty", lambda: as_zip({})),
    ("unsupported_format", "'upload'", lambda: b"hello"),
    ("unsupported_format", "pickles", lambda: pickle.dumps(WALK)),
    ("unsupported_format", "'007.png'", lambda: as_zip(FRAMES | {"007.png": b""})),
    ("unsupported_format", "Deflate", bzipped),
    ("corrupt_file", "incomplete zip", lambda: as_zip(FRAMES)[:-300]),
    ("corrupt_file", "'007.png'", lambda: as_zip(FRAMES | {"007.png": FRAMES["007.png"][:300]})),
    ("corrupt_file", "'upload'", lambda: as_npy(WALK)[:-1]),
    ("corrupt_file", "Object arrays", lambda: as_npy(np.array([{}], object))),
    ("encrypted_archive", "password", encrypted),
    ("bad_array", "NaN", lambda: as_npy(np.where(WALK, np.nan, 0))),
    ("bad_array", "(7,)", lambda: as_npy(np.zeros(7))),
    ("bad_array", "(64, 44, 48)", lambda: as_npy(np.moveaxis(walks.normalised(), 0, 2))),
    ("bad_array", "(240, 352, 48)", lambda: as_npy(np.moveaxis(walks.raw(), 0, 2))),
    (
        "several_sequences",
        "'b-1.png'",
        lambda: as_zip(pngs(WALK, "a-{}.png") | pngs(WALK, "b-{}.png")),
    ),
    (
        "no_figure",
        "border",
        lambda: as_npy(np.pad(WALK, ((0, 0), (1, 1), (1, 1)), constant_values=255)),
    ),
    ("not_a_mask", "Segment", lambda: as_npy(WALK & RANDOM.integers(0, 200, WALK.shape, np.uint8))),
    ("bad_array", "<U1", lambda: as_npy(np.full((20, 8, 8), "a"))),
    ("several_sequences", "'a'", lambda: as_zip(pngs(WALK, "a/{}.png") | pngs(WALK, "b/{}.png"))),
    (
        "several_sequences",
        "'a.npy'",
        lambda: as_zip({"a.npy": as_npy(WALK), "b.npy": as_npy(WALK)}),
    ),
    ("several_people", "20 of 20", lambda: as_npy(WALK | np.roll(WALK, 176, axis=2))),
    ("too_few_frames", "1 of 1", lambda: encode(WALK[0])),
    ("too_few_frames", "11 of 11", lambda: as_npy(WALK[:11])),
    ("too_few_frames", "20 are blank", lambda: as_npy(WALK * 0)),
    ("too_few_frames", "20 are blank", lambda: as_npy(WALK | 255)),
    ("no_motion", "same pose", lambda: as_npy(WALK[[0] * 20])),
    ("no_figure", "20 of 20", lambda: as_npy(RANDOM.random((20, 64, 44)) < 0.3)),
    ("no_figure", "20 of 20", lambda: as_npy(RANDOM.random((20, 240, 352)) < 0.05)),
    ("not_a_mask", "Segment", lambda: as_npy(RANDOM.integers(0, 256, (20, 60, 80, 3), np.uint8))),
    ("too_many_frames", "4000", lambda: as_npy(np.zeros((4001, 2, 2), bool))),
    ("frame_too_large", "5000×10", lambda: encode(np.zeros((10, 5000), bool))),
]


@pytest.mark.parametrize(("code", "cause", "make"), CASES)
def test_a_refusal_has_its_code_and_names_the_cause(code, cause, make):
    with pytest.raises(Problem) as refusal:
        read_walk([File("upload", make())])
    assert refusal.value.code == code and cause in refusal.value.detail
    assert 400 <= refusal.value.status < 500


@pytest.mark.parametrize(
    "upload", [[File("a.zip", as_zip(FRAMES))] * 2, [File(*item) for item in FRAMES.items()] * 2]
)
def test_two_walks_in_one_form_are_refused(upload):
    with pytest.raises(Problem, match="several walks"):
        read_walk(upload)


def test_a_zip_is_refused_by_its_unpacked_size(monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(Problem, match="unpacks to over 1 MB"):
        read_walk([File("upload", as_zip({"walk.npy": as_npy(WALK)}))])


@pytest.mark.parametrize(
    "original", [as_zip(FRAMES), as_npy(walks.normalised(frames=16))], ids="zn"
)
def test_damaged_bytes_give_a_walk_or_a_refusal_and_never_a_crash(original):
    dice, refused = random.Random(0), 0
    for _ in range(400):
        data = bytearray(original)
        for _ in range(3):
            data[dice.choice([dice.randrange(128), -dice.randrange(1, 1200)])] = dice.randrange(256)
        try:
            read_walk([File("upload", bytes(data))])
        except Problem:
            refused += 1
    assert refused > 100


def test_no_raw_casia_a_walk_loses_a_frame(casia):
    entries = find_sequences(casia / "casia-a")
    assert len(entries) == 60
    assert [entry.read().quality.frames_dropped for entry in entries] == [{}] * 60
