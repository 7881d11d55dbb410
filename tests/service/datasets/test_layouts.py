import json
import os
import pickle

import numpy as np
import pytest

from benchmarks.forms import as_pages, as_rle, as_tar, as_video, encode, pngs
from benchmarks.harness import as_npy
from gaitid.bench.inputs import as_zip
from gaitid.datasets.folders import read_sequence
from gaitid.datasets.layouts import find_sequences, scan
from gaitid.errors import SetupError, Unusable
from gaitid.ingest.formats import bits
from tests import walks
from tests.commands import write

FRAMES = walks.normalised(frames=16)


def test_a_data_set_may_mix_frame_folders_zips_and_arrays(tmp_path):
    frames = pngs(walks.raw(frames=16))
    write(tmp_path / "p2/walk/view", frames | {".DS_Store": b"?"})
    write(tmp_path, {"p9/a.zip": as_zip(frames), "p10/w/b.npy": walks.upload(frames=16)})
    write(tmp_path, {"p11/c.npy": b"?", "README": b"?"})
    entries = find_sequences(tmp_path, "p2..p10")
    assert [entry.label.subject for entry in entries] == ["p2", "p9", "p10"]
    for entry in entries:
        assert (entry.read().frames == FRAMES).all()
    with pytest.raises(SetupError, match="no subject 'p3'"):
        find_sequences(tmp_path, "p2,p3")


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("001/nm-01/090/1.png", ("001", "nm-01", "090")),
        ("001/001/nm-01/090/1.png", ("001", "nm-01", "090")),
        ("001/nm-01/090/090.pkl", ("001", "nm-01", "090")),
        ("001/nm-01/090/sils.PKL", ("001", "nm-01", "090")),
        ("001/nm-01/090.npy", ("001", "nm-01", "090")),
        ("01/01/090/1.png", ("01", "01", "090")),
        ("01/01/090/090.pkl", ("01", "01", "090")),
        ("01/01/090/sils.pkl", ("01", "01", "090")),
        ("p/monday/1.png", ("p", "monday", "")),
        ("p/monday/monday.npy", ("p", "monday", "")),
        ("p/monday.zip", ("p", "monday", "")),
        ("p/monday.tar.gz", ("p", "monday", "")),
        ("p/monday/left.MP4", ("p", "monday", "left")),
        ("1/1.npy", ("1", "1", "")),
        ("Silhouette_015-01/00007/0001.png", ("00007", "01", "015")),
        (os.fsdecode(b"caf\xe9/w.npy"), ("caf\\xe9", "w", "")),
    ],
    ids=ascii,
)
def test_labels_come_from_the_path(tmp_path, path, label):
    assert [entry.label for entry in find_sequences(write(tmp_path, {path: b""}))] == [label]


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize(
    "form",
    [
        lambda x: x * np.uint8(255),
        lambda x: np.asfortranarray(x.astype(">f4")),
        lambda x: list(x.astype(bool)),
    ],
)
def test_opengaits_pickles_give_the_frames(tmp_path, protocol, form):
    content = pickle.dumps(form(np.pad(FRAMES, ((0, 0), (0, 0), (10, 10)))), protocol)
    assert (read_sequence(write(tmp_path, {"0.pkl": content}) / "0.pkl").frames == FRAMES).all()


def test_a_pickle_from_numpy_1_is_read(tmp_path):
    content = pickle.dumps(FRAMES, 2).replace(b"numpy._core", b"numpy.core")
    assert (read_sequence(write(tmp_path, {"0.pkl": content}) / "0.pkl").frames == FRAMES).all()


def test_a_pickle_that_holds_anything_else_is_refused_and_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    others = [MakesAFolder(), {"frames": FRAMES}, np.array([None, 1]), [FRAMES[0], FRAMES[0, :9]]]
    for content in [*map(pickle.dumps, others), pickle.dumps(FRAMES)[:-99], b""]:
        with pytest.raises(Unusable, match="not a pickled NumPy array"):
            read_sequence(write(tmp_path, {"0.pkl": content}) / "0.pkl")
    assert not (tmp_path / "made").exists()


def test_notes_portraits_and_gaitids_own_output_are_no_sequences(tmp_path):
    strays = ["p/notes.pdf", "p/portrait.png", "p/w/notes.pdf", "run/bundle/cpu.onnx", "run/x.png"]
    write(tmp_path / "p/w", pngs(walks.raw(frames=16)))
    [entry], ignored = scan(write(tmp_path, dict.fromkeys(strays, b"?")))
    assert (entry.read().frames == FRAMES).all()
    assert sorted(ignored) == [tmp_path / name for name in strays]


def test_videos_and_other_files_are_sequences_unless_they_lie_beside_the_same_walk(tmp_path):
    masks = walks.raw(frames=16)
    sequences = {
        "p/a.mp4": as_video(masks.repeat(2, axis=0), fps=50),
        "p/b.tar.gz": as_tar(pngs(masks)),
        "p/c.json": json.dumps(as_rle(masks)).encode("utf-16"),
        "p/d.gait": bits.write(FRAMES),
        "p/e.npy": walks.upload(frames=16),
        "p/g.gif": as_pages(masks, "GIF"),
        "p/h.tif": as_pages(masks, "TIFF"),
        "p/i/animation.gif": as_pages(masks, "GIF"),
        **{f"p/j/{n}.npy": as_npy(mask) for n, mask in enumerate(masks)},
        **{f"p/k/{n}.json": json.dumps(rle).encode() for n, rle in enumerate(as_rle(masks))},
        **{f"p/l/{n}.tif": encode(mask, "TIFF") for n, mask in enumerate(masks)},
    }
    strays = ["p/e.mp4", "p/f.tar.gz", "p/f/source.mp4", "p/g.mp4", "p/meta.json"]
    write(tmp_path, sequences | pngs(masks, "p/f/{}.png") | dict.fromkeys(strays, b"{}"))
    entries, ignored = scan(tmp_path)
    assert [entry.label for entry in entries] == [("p", walk, "") for walk in "abcdefghijkl"]
    assert all((entry.read().frames == FRAMES).all() for entry in entries)
    assert set(ignored) == {tmp_path / name for name in strays}
