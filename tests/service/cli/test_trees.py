"""Enrolling and converting a folder for each subject."""

import pickle
import threading

import numpy as np
import pytest

from benchmarks.forms import pngs
from gaitid.datasets.layouts import find_sequences
from tests import walks
from tests.commands import write
from tests.relay import PASS, busy
from tests.served import walk

PEOPLE = {"a/1.npy": walk(1), "a/2.npy": walk(1, 1), "b/1.npy": walk(2), "c/1.npy": walk(3)}


def frames_in(folder):
    return {f"{folder}/{name}": png for name, png in pngs(walks.raw(frames=16)).items()}


@pytest.fixture
def enroll(gaitid, relay, gallery):
    return lambda *more: gaitid("enroll", "people", "--gallery", gallery, "--url", relay.url, *more)


def statuses(run):
    return [record["status"] for record in run.records]


def test_bad_walks_do_not_stop_the_rest(enroll, client, gallery, tmp_path):
    good = frames_in("a/monday") | {"e\u0301/090/090.pkl": pickle.dumps(walks.raw(2, frames=16))}
    bad = {"a/cut\x1b[2J.npy": walk()[:-9], "b\n/1.npy": walk(), "a/portrait.png": b"?"}
    write(tmp_path / "people", good | bad)
    (tmp_path / "people/a/gone.npy").symlink_to("nowhere")
    run = enroll()
    assert (run.status, run.out) == (4, "2 enrolled, 0 there already, 3 failed.\n")
    assert "Found 5 walks of 3 subjects" in run.err and "such as people/a/portrait.png" in run.err
    assert r"Failed people/a/cut\x1b[2J.npy: " in run.err and "\x1b" not in run.err
    assert {subject.subject_id for subject in client.subjects(gallery=gallery)} == {"a", "\xe9"}
    codes = [record["problem"]["code"] for record in enroll("--json").records if record["problem"]]
    assert codes == ["corrupt_file", "unreadable_file", "invalid_field"]


def test_a_second_run_sends_only_what_the_gallery_lacks(enroll, relay, client, gallery, tmp_path):
    write(tmp_path / "people", PEOPLE)
    relay.script = [PASS, PASS] + [busy(503, seconds=3600)] * 2
    stopped = enroll("--jobs", 1)
    assert stopped.status == 6 and "2 enrolled" in stopped.out and "the other 2" in stopped.out
    for thread in threading.enumerate():
        if thread.name.startswith("enroll"):
            thread.join()

    relay.script, relay.requests = [], []
    assert statuses(enroll("--json")) == ["present", "present", "enrolled", "enrolled"]
    assert relay.paths().count("/enroll") == 2

    client.delete_subject("b", gallery=gallery)
    write(tmp_path / "people", {"c/1.npy": walk(3, 1)})
    assert statuses(enroll("--json")) == ["present", "present", "enrolled", "enrolled"]

    [receipts] = (tmp_path / "cache").iterdir()
    receipts.write_bytes(b"\xff damaged")
    assert statuses(enroll("--json")) == ["present"] * 4 and client.gallery(gallery).templates == 5


def test_several_requests_are_in_flight(enroll, relay, tmp_path):
    write(tmp_path / "people", {f"{id}/1.npy": b"?" for id in "abc"})
    together = threading.Barrier(3, timeout=30)
    relay.script = [lambda body: (together.wait(), body)[1]] * 3
    assert statuses(enroll("--jobs", 3, "--json")) == ["failed"] * 3 and not together.broken


def test_a_refused_key_stops_the_run(gaitid, tmp_path):
    run = gaitid("enroll", write(tmp_path / "people", PEOPLE), GAITID_API_KEY="wrong")
    assert run.status == 5 and "Failed" not in run.err and "the other 4" in run.out


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({f"all/{name}": b"" for name in PEOPLE}, "Every walk lies in people/all, which could be"),
        (frames_in("."), "holds the frames of one walk. Say whose it is with --subject"),
        (
            frames_in("monday") | {"tuesday.mp4": b""},
            "people/tuesday.mp4 is in no subject's folder",
        ),
        (
            {"test/c/day/090/1.npy": b"", "train/a/a/day/1.npy": b""},
            "1.npy lies deeper than subject/walk/view, so people may hold groups of subjects",
        ),
        ({"Train/a/1.npy": b"", "rest/b/1.npy": b""}, "'Train' is named like a part of a data set"),
        (
            {"nm-01/090/090.npy": b"", "bg-01/090/090.npy": b""},
            "named like walks. If people is one subject's, name the folder above it",
        ),
        ({"Monday/1.npy": b"", "2024-05-01/1.npy": b""}, "named like walks"),
        ({"a/notes.txt": b""}, "holds no sequences"),
    ],
)
def test_an_ambiguous_layout_is_explained_and_nothing_is_sent(
    enroll, relay, tmp_path, files, cause
):
    write(tmp_path / "people", files)
    run = enroll()
    assert run.status == 1 and cause in run.err and not relay.requests


def test_on_a_terminal_nothing_is_sent_until_the_subjects_are_confirmed(gaitid, relay, tmp_path):
    write(tmp_path / "people", {"walker-1/1.npy": b"?", "day-1/1.npy": b"?"})

    def enroll(*more, typed=""):
        return gaitid("enroll", "people", "--url", relay.url, *more, typed=typed, terminal=True)

    declined = enroll(typed="\n")
    assert declined.status == 1 and not relay.requests
    assert "Is each of 'day-1', 'walker-1' a different person?" in declined.err
    for run in (enroll(typed="y\n"), enroll("--yes"), enroll("--only", "day-1,walker-1")):
        assert "2 failed" in run.out


def test_a_dry_run_lists_the_chosen_subjects_walks(enroll, relay, tmp_path):
    write(tmp_path / "people", PEOPLE | {"loose.npy": b""})
    rows = [line.split() for line in enroll("--dry-run", "--only", "b..c").out.splitlines()]
    assert rows == [["Subject", "Walk"], ["b", "people/b/1.npy"], ["c", "people/c/1.npy"]]
    assert len(enroll("--dry-run", "--only", "a", "--json").records) == 2 and not relay.requests


def test_options_for_one_walk_and_for_a_tree_do_not_mix(gaitid, enroll, relay, tmp_path):
    write(tmp_path / "people", PEOPLE)
    assert enroll("--name", "All").status == enroll("--subject", "a", "--dry-run").status == 2
    assert enroll("--subject", "a", "--metadata", "[]").status == 2
    assert "holds no frames" in enroll("--subject", "a").err
    assert "--subject" in gaitid("enroll", "people/a/1.npy").err and not relay.requests


def test_a_wrong_cache_folder_or_output_name_is_explained(gaitid, enroll, relay, tmp_path):
    write(tmp_path, frames_in("monday"))
    write(tmp_path / "people", PEOPLE)
    assert "Give a --cache-dir" in enroll("--cache-dir", "people/a/1.npy").err
    assert "must end in .gait" in gaitid("convert", "monday", "--out", "walk.npy").err
    assert not relay.requests


def test_a_converted_tree_keeps_its_labels_and_frames(gaitid, tmp_path):
    padded = np.pad(walks.normalised(frames=16) * np.uint8(255), ((0, 0), (0, 0), (10, 10)))
    files = {"001/nm-01/090/090.pkl": pickle.dumps(padded), "002/walk.v2.npy": walk(2)}
    source = write(tmp_path / "source", files | frames_in("002/monday"))
    assert "Wrote 3 walks" in gaitid("convert", source, "--out", "packed").out
    for before, after in zip(*map(find_sequences, (source, tmp_path / "packed")), strict=True):
        assert before.label == after.label and after.location.suffix == ".gait"
        assert np.array_equal(before.read().frames, after.read().frames)


def test_a_conversion_overwrites_nothing_and_runs_no_code(gaitid, tmp_path):
    touching = f"cos\nmkdir\n(V{tmp_path}/ran\ntR.".encode()
    write(tmp_path / "source", PEOPLE | {"b/1.pkl": b"", "b/2.pkl": touching})
    write(tmp_path / "packed", {"a/1.gait": b"mine"})
    run = gaitid("convert", "source", "--out", "packed", "--json")
    [done] = run.records
    assert (run.status, done["written"], done["kept"]) == (4, 3, 1)
    assert "becomes packed/b/1.gait too" in done["failed"]["source/b/1.pkl"]
    assert "os.mkdir" in run.err and not (tmp_path / "ran").exists()
    assert (tmp_path / "packed/a/1.gait").read_bytes() == b"mine"
    assert "lies in source" in gaitid("convert", "source", "--out", "source/packed").err
