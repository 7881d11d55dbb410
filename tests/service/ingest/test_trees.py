import unicodedata

import pytest

from benchmarks.forms import as_pages, as_tar, as_video, pngs
from benchmarks.harness import as_npy
from gaitid.bench.inputs import as_zip
from gaitid.errors import Problem
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from gaitid.ingest.trees import read_tree
from tests import walks

MASKS = walks.raw(frames=16)
FRAMES, ARRAY = pngs(MASKS), walks.upload(frames=16)
PICTURE = FRAMES["001.png"]


def under(folder, files=FRAMES):
    return {f"{folder}/{name}": data for name, data in files.items()}


def tree_of(files, root=None, pack=as_zip):
    return read_tree([File.of("tree", pack(files))], root)


def found(files, root=None):
    return [(branch.subject, branch.path) for branch in tree_of(files, root).branches]


def refusal(files, root=None):
    with pytest.raises(Problem) as caught:
        tree_of(files, root)
    return caught.value


LAYOUTS = {
    "casia": lambda: (
        under("a/nm-01/090") | under("a/nm-01/108") | under("a/bg-01/090"),
        ["a/bg-01/090", "a/nm-01/090", "a/nm-01/108"],
    ),
    "casia as arrays": lambda: ({"a/nm-01/090.npy": ARRAY}, ["a/nm-01/090.npy"]),
    "frames in the subject's folder": lambda: (under("a"), ["a"]),
    "frames beside a folder of frames": lambda: (under("a") | under("a/later"), ["a", "a/later"]),
    "an array for each frame": lambda: (
        {f"a/w/{n}.npy": as_npy(mask) for n, mask in enumerate(MASKS)},
        ["a/w"],
    ),
    "as many arrays as a walk has frames": lambda: (
        {f"a/{n:02d}.npy": ARRAY for n in range(16)},
        [f"a/{n:02d}.npy" for n in range(16)],
    ),
    "videos": lambda: (
        dict.fromkeys(["a/1.mp4", "a/2.MOV"], as_video(MASKS)),
        ["a/1.mp4", "a/2.MOV"],
    ),
    "an animation": lambda: ({"a/w.gif": as_pages(MASKS, "GIF")}, ["a/w.gif"]),
    "an archive for each walk": lambda: (
        {"a/1.zip": as_zip(FRAMES), "a/2.tar.gz": as_tar(FRAMES)},
        ["a/1.zip", "a/2.tar.gz"],
    ),
}


@pytest.mark.parametrize("pack", [as_zip, as_tar])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_walk_of_a_usual_layout_is_found_and_can_be_read(layout, pack):
    files, paths = LAYOUTS[layout]()
    tree = tree_of(files | {"b/w.npy": ARRAY}, pack=pack)
    wanted = [*(("a", path) for path in paths), ("b", "b/w.npy")]
    assert [(branch.subject, branch.path) for branch in tree.branches] == wanted
    assert {len(read_walk(branch.files, None).frames) for branch in tree.branches} == {16}
    assert tree.skipped == []


def test_what_macos_adds_to_a_zip_is_neither_a_subject_nor_a_second_top_folder():
    split = unicodedata.normalize("NFD", "é")
    files = under(f"people/{split}") | under("people/b") | {".DS_Store": b"\0", "people/": b""}
    files |= {f"__MACOSX/people/b/._{name}": b"\0\5\26\7" for name in FRAMES}
    assert refusal(files).code == "ambiguous_tree"
    assert found(files, "people") == [("b", "people/b"), ("é", "people/é")]
    assert tree_of(files, "people").skipped == []


def test_windows_paths_are_folders_too():
    files = {"a\\w.npy": ARRAY, "a\\Thumbs.db": b"x", "b\\w.npy": ARRAY}
    assert found(files) == [("a", "a/w.npy"), ("b", "b/w.npy")]


def test_portraits_sources_and_loose_files_are_listed_as_skipped():
    extra = {"a/portrait.jpg": PICTURE, "a/w.mp4": b"source", "b/w.json": b"{}", "loose.npy": ARRAY}
    tree = tree_of(under("a/w") | {"b/w.npy": ARRAY} | extra)
    assert [branch.path for branch in tree.branches] == ["a/w", "b/w.npy"]
    assert sorted(tree.skipped) == list(extra)


def test_a_folder_with_too_few_frames_is_a_walk_so_that_its_refusal_is_seen():
    assert found({"a/w/0.png": PICTURE, "b/w.npy": ARRAY}) == [("a", "a/w"), ("b", "b/w.npy")]


@pytest.mark.parametrize("root", ["set/people", "set/people/", "./set/people", "set\\people"])
def test_root_chooses_the_folder_of_subjects_and_the_rest_is_skipped(root):
    files = {"set/people/a/w.npy": ARRAY, "set/people-old/b/w.npy": ARRAY}
    assert found(files, root) == [("a", "set/people/a/w.npy")]
    assert tree_of(files, root).skipped == ["set/people-old/b/w.npy"]


@pytest.mark.parametrize("beside", ["list.csv", "licence.pdf", "docs/a.txt", "docs/licence.pdf"])
def test_a_wrapper_is_not_taken_for_one_subject_whatever_lies_beside_it(beside):
    files = {"people/a/w.npy": ARRAY, "people/b/w.npy": ARRAY, beside: b"text"}
    assert refusal(files).code == "ambiguous_tree"


def test_the_advice_for_two_wrappers_names_the_folder_that_holds_the_subjects():
    files = {"set/silhouettes/a/w.npy": ARRAY, "set/silhouettes/b/w.npy": ARRAY}
    assert "'set/silhouettes'" in refusal(files).detail


def test_a_tree_that_was_zipped_from_a_neighbouring_folder_is_not_taken_for_hidden():
    files = {"../people/a/w.npy": ARRAY, "../people/b/w.npy": ARRAY}
    assert [subject for subject, _ in found(files, "../people")] == ["a", "b"]


@pytest.mark.parametrize("tops", [("train", "test"), ("nm-01", "nm-02"), ("Probe", "001")])
def test_folders_that_are_not_named_like_people_need_a_root(tops):
    files = [File.of(f"{top}/001/walk.npy", walks.upload()) for top in tops]
    with pytest.raises(Problem, match="not a person"):
        read_tree(files, None)
    assert {branch.subject for branch in read_tree(files, ".").branches} == {*tops}


def test_two_files_of_one_name_are_refused():
    files = [File.of(name, ARRAY) for name in ("a/w.npy", "./a/w.npy", "b/w.npy")]
    with pytest.raises(Problem, match="Two files"):
        read_tree(files, None)
