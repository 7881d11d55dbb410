import json

import pytest

from gaitid.datasets.partition import Partition
from gaitid.errors import SetupError
from gaitid_model.labels import Label


def names(first, last):
    return [f"{n:03d}" for n in range(first, last + 1)]


def test_casia_b_gets_its_published_split_with_half_the_test_set_left_alone():
    partition = Partition.automatic([Label(name, "nm-01", "090") for name in names(1, 124)])
    assert partition == (names(1, 74), names(75, 99), names(75, 124), ())


@pytest.mark.parametrize(("subjects", "held_out"), [(5, 3), (18, 6), (40, 10), (200, 40)])
def test_other_data_is_split_by_subject(subjects, held_out):
    train, validation, test, _ = Partition.automatic([Label(n, "walk") for n in names(1, subjects)])
    assert sorted(train + test) == names(1, subjects)
    assert len(test) == held_out and validation == test


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "partition.json"
    path.write_text('{\r\n"TRAIN_SET": ["é", "b"], "TEST_SET": ["c"]}\r\n', encoding)
    assert Partition.read(path) == (["é", "b"], [], ["c"], [])


def test_a_partition_survives_its_file(tmp_path):
    partition = Partition(["a"], ["b"], ["c"], ["d"])
    (tmp_path / "p").write_text(partition.to_json())
    assert Partition.read(tmp_path / "p") == partition


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a, b", "not a JSON object"),
        ({"train": ["a"], "test": []}, "needs TRAIN_SET"),
        ({"TRAIN_SET": ["a"], "VAL_SET": [], "TEST_SET": []}, "'VAL_SET', which is none of"),
        ({"TRAIN_SET": ["a"], "TEST_SET": [75]}, "needs TEST_SET, a list of folder names"),
        ({"TRAIN_SET": ["a", "b"], "TEST_SET": ["b"]}, "'b' both in TRAIN_SET and held out"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "p").write_text(json.dumps(content))
    with pytest.raises(SetupError, match=message):
        Partition.read(tmp_path / "p")


def test_an_odd_folder_leaves_casia_bs_split_alone():
    labels = [Label(name, "nm-01", "090") for name in names(1, 124)] + [Label("plots", "2026")]
    assert Partition.automatic(labels).test == names(75, 124)


def test_nobody_on_whom_the_first_model_was_trained_is_held_out():
    labels = [Label(name, "walk") for name in names(1, 12)]
    assert Partition.automatic(labels, earlier=names(1, 8)).test == names(9, 12)
