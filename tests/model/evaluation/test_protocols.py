import pytest

from gaitid_model.errors import EvaluationError
from gaitid_model.evaluation import paper
from gaitid_model.evaluation.protocols import choose
from tests.model.evaluation.cases import grid

TWO, VIEWS = ["075", "076"], ["000", "090"]
CASIA_WALKS = ["bg-01", "bg-02", "cl-01", "cl-02", *(f"nm-0{n}" for n in range(1, 7))]


def walks(protocol, rows):
    return {protocol.labels[row].walk for row in rows}


def test_casia_b_is_detected_and_divided_as_published():
    labels = grid(paper.CASIA_B_SUBJECTS, CASIA_WALKS, paper.CASIA_B_VIEWS)
    protocol = choose(None, labels)
    assert (protocol.name, len(protocol.gallery), len(protocol.probes)) == ("casia-b", 2200, 3300)
    assert {name: walks(protocol, rows) for name, rows in protocol.conditions.items()} == {
        "NM": {"nm-05", "nm-06"},
        "BG": {"bg-01", "bg-02"},
        "CL": {"cl-01", "cl-02"},
    }
    assert protocol.comparable
    assert not choose(None, labels, ["nm-01"]).comparable
    for left_out in ("124", "cl-02", "180"):
        assert not choose(None, [label for label in labels if left_out not in label]).comparable


def test_ou_mvlp_takes_either_walk_as_its_gallery():
    labels = grid(["00002", "00004"], ["00", "01"], VIEWS)
    default, papers = choose(None, labels), choose(None, labels, ["00"])
    assert (default.name, default.comparable) == ("ou-mvlp", False)
    assert (walks(default, default.gallery), walks(default, default.probes)) == ({"01"}, {"00"})
    assert (walks(papers, papers.gallery), walks(papers, papers.probes)) == ({"00"}, {"01"})


def test_the_generic_gallery_is_each_subjects_first_walk():
    labels = grid("a", ["2", "10"], "xy") + grid("b", ["10", "11"], "x") + grid("c", "7", "x")
    protocol = choose(None, labels)
    assert protocol.name == "generic"
    assert (protocol.gallery.tolist(), protocol.probes.tolist()) == ([0, 1, 4, 6], [2, 3, 5])
    named = choose(None, labels, ["10"])
    assert (named.gallery.tolist(), named.probes.tolist()) == ([2, 3, 4], [0, 1, 5])


@pytest.mark.parametrize(
    ("name", "labels", "gallery_walks", "message"),
    [
        (None, [], None, "at least 2 subjects and has 0"),
        (None, grid("a", "12"), None, "at least 2 subjects and has 1"),
        (None, grid("ab", "1"), None, "no probes.*second walk"),
        (None, grid("ab", "12"), ["1", "2"], "no probes.*fewer --gallery-walks"),
        (None, grid("ab", "12"), ["1", "3"], "gallery walk 3.*some of 1, 2"),
        (None, grid("a", "12") + grid("b", "2"), ["1"], "Only subject a"),
        (None, grid(TWO, ["nm-05", "bg-01"], VIEWS), None, "nm-01.*--gallery-walks"),
        (None, grid(TWO, ["nm-01", "nm-02"], VIEWS), None, "no probes.*nm-05"),
        (None, grid(TWO, ["nm-01", "nm-05"], ["090"]), None, "single view.*generic"),
        (None, grid(TWO, ["nm-01"], VIEWS) + grid(["077"], ["nm-05"], VIEWS), None, "has both"),
        ("ou-mvlp", grid("ab", "12", VIEWS), None, "walks 01, but the data has 1, 2"),
        ("grew", grid("ab", "12"), None, "No protocol is named grew"),
    ],
)
def test_data_that_cannot_support_the_protocol_is_refused(name, labels, gallery_walks, message):
    with pytest.raises(EvaluationError, match=message):
        choose(name, labels, gallery_walks)


def test_ou_mvlp_is_not_comparable_when_most_probes_are_missing():
    labels = grid([f"{n:05}" for n in range(5154)], ["00", "01"], paper.OU_MVLP_VIEWS)
    assert choose("ou-mvlp", labels).comparable
    few = [label for label in labels if label.walk == "01" or label.view == "000"]
    assert not choose("ou-mvlp", few).comparable
