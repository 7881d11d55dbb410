from itertools import product
from statistics import fmean

import numpy as np
import pytest

from gaitid_model.errors import EvaluationError
from gaitid_model.evaluation import search
from gaitid_model.evaluation.protocols import choose
from gaitid_model.evaluation.scoring import MOST_VIEWS, Scores, score
from tests.model.evaluation.cases import grid, on_a_line, scattered, scored


def test_casia_b_averages_the_cells_of_different_views():
    scores = scored(
        *on_a_line("""
            075/cl-01/000=x
            075/nm-01/000=0  075/nm-01/090=4  075/nm-05/000=6  075/nm-05/090=1
            076/nm-01/000=10 076/nm-01/090=20 076/nm-05/000=11
        """)
    )
    normal, coat = scores.conditions.values()
    assert list(scores.conditions) == ["NM", "CL"]
    assert normal.matrix == [[50, 50], [100, 100]]
    assert (normal.rank1.mean, normal.rank1.by_view) == (75, [50, 100])
    assert normal.paper.by_view == [96.4, 96.7]
    assert normal.cmc == pytest.approx([200 / 3, 100])
    assert normal.mean_ap == pytest.approx(100 * (1 + 1 + 1 / 2) / 3)
    assert coat.matrix == [[0, 0], [None, None]]
    assert (scores.rank1, scores.counts.refused, scores.comparable) == (37.5, 1, False)
    assert Scores.model_validate_json(scores.model_dump_json()) == scores


def test_ou_mvlp_reports_both_conventions():
    condition = scored(
        *on_a_line("""
            00002/00/000=0  00002/01/015=1
            00004/00/000=x  00004/01/015=11
            00006/00/000=20 00006/01/015=x
            00008/00/000=30
        """)
    ).conditions["all"]
    assert (condition.rank1.mean, condition.rank1_mated.mean) == (25, 50)


def test_the_generic_protocol_searches_the_whole_gallery_and_ranks_subjects():
    scores = scored(
        *on_a_line("a/1/x=0 a/1/y=1 a/2/x=2 b/1/x=9 b/2/x=3 c/1/y=50 c/2/x=40 d/1/y=41")
    )
    condition = scores.conditions["all"]
    # b's probe finds both of a's entries first; c's finds the distractor.
    assert scores.rank1 == pytest.approx(100 / 3)
    assert condition.cmc == pytest.approx([100 / 3, 100, 100, 100])
    assert condition.mean_ap == pytest.approx(100 * (1 + 1 / 3 + 1 / 2) / 3)
    assert condition.matrix == [[50, 50], [None, None]]


@pytest.mark.parametrize("name", ["casia-b", "generic"])
def test_a_collapsed_model_scores_nothing(name):
    labels = grid(map(str, range(20)), ["nm-01", "nm-05", "nm-06"], "uvwxy")
    condition, *_ = scored(labels, np.ones((300, 2, 3), np.float32), name).conditions.values()
    assert (condition.rank1.mean, condition.cmc[-2], condition.fnir[0].fnir) == (0, 0, 100)


def test_the_matrix_keeps_to_the_commonest_views():
    labels = [label._replace(view=f"clip{n}") for n, label in enumerate(grid("abcdefghij", "123"))]
    labels += grid("z", "12", ["door"])
    scores = scored(labels, scattered(labels))
    assert (len(scores.views), scores.counts.views, scores.views[-1]) == (MOST_VIEWS, 31, "door")
    assert scored(*on_a_line("a/1=0 a/2=1 b/1=5")).views == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a/1=x a/2=1 b/1=x", "fewer than 2 subjects"),
        ("a/1=0 a/2=1 b/1=x", "fewer than 2 subjects"),
        ("075/nm-01/000=0 075/nm-01/090=x 075/nm-05/000=0 076/nm-01/000=5", "no view left"),
        ("a/1=0 a/2=inf b/1=5", "not finite"),
    ],
)
def test_scoring_refuses_what_would_give_no_meaningful_figure(text, message):
    with pytest.raises(EvaluationError, match=message):
        scored(*on_a_line(text))


def test_embeddings_are_read_in_blocks(monkeypatch):
    monkeypatch.setattr(search, "BLOCK_EMBEDDINGS", 4)
    labels, sizes = grid("abcdefghij", "12"), []

    def read(rows):
        sizes.append(len(rows))
        return scattered(labels)[rows]

    score(choose(None, labels), np.ones(20, bool), read)
    assert max(sizes) == 4


class Obvious:
    """The definitions, one probe and one gallery entry at a time."""

    def __init__(self, protocol, embeddings):
        self.protocol, self.labels, self.embeddings = protocol, protocol.labels, embeddings
        self.usable = ~np.isnan(embeddings).any(axis=(1, 2))
        self.gallery = [row for row in protocol.gallery if self.usable[row]]

    def ranking(self, probe, view=None, subjects=None):
        """(distance, is a mate, subject), nearest first."""
        own, found = self.labels[probe], []
        for row in self.gallery if self.usable[probe] else []:
            entry = self.labels[row]
            any_view = not self.protocol.cross_view or entry.view != own.view
            if (entry.view == view if view else any_view) and (
                subjects is None or entry.subject in subjects
            ):
                distance = float(abs(self.embeddings[probe] - self.embeddings[row]).mean())
                found.append((distance, entry.subject == own.subject, entry.subject))
        return sorted(found)

    def cell(self, probes, own, view, mated):
        present = {self.labels[r].subject for r in self.gallery if self.labels[r].view == view}
        right = [
            any(mate for _, mate, _ in self.ranking(probe, view)[:1])
            for probe in probes
            if self.labels[probe].view == own
            and (not mated or self.labels[probe].subject in present)
        ]
        return 100 * fmean(right)

    def within(self, probe, rank):
        subjects = list(dict.fromkeys(subject for *_, subject in self.ranking(probe)))
        return self.labels[probe].subject in subjects[:rank]

    def average_precision(self, probe):
        places = [place for place, (_, mate, _) in enumerate(self.ranking(probe), 1) if mate]
        return fmean([count / place for count, place in enumerate(places, 1)] or [0])

    def fnir(self, probes, fpir):
        subjects = sorted({self.labels[row].subject for row in self.gallery})
        enrolled = subjects[: len(subjects) // 2]
        best = {
            probe: [*self.ranking(probe, subjects=enrolled), (np.inf, False)][0]
            for probe in self.protocol.probes
        }
        known = {probe for probe in best if self.labels[probe].subject in enrolled}
        strangers = [best[probe][0] for probe in best if probe not in known and self.usable[probe]]
        threshold = np.quantile(strangers, fpir / 100, method="lower")
        return 100 * fmean(not best[p][1] or best[p][0] >= threshold for p in probes if p in known)


@pytest.mark.parametrize(
    ("name", "subjects", "walks"),
    [
        ("casia-b", 22, ["bg-01", "cl-01", "nm-01", "nm-02", "nm-05", "nm-06"]),
        ("ou-mvlp", 90, ["00", "01"]),
        ("generic", 36, ["1", "2", "3", "4"]),
    ],
)
def test_scores_agree_with_the_obvious_implementation(name, subjects, walks, monkeypatch):
    monkeypatch.setattr(search, "BLOCK_EMBEDDINGS", 50)
    random, views = np.random.default_rng(1), ["000", "090", "180"]
    labels = grid([f"{n:03}" for n in range(subjects)], walks, views)
    labels = [label for label in labels for _ in range(random.choice([0, 1, 1, 1, 1, 2]))]
    embeddings = scattered(labels)
    embeddings[random.random(len(labels)) < 0.05] = np.nan
    scores, protocol = scored(labels, embeddings, name), choose(name, labels)
    slow = Obvious(protocol, embeddings)

    for condition, probes in protocol.conditions.items():
        found = scores.conditions[condition]
        cells = [slow.cell(probes, *pair, name == "generic") for pair in product(views, views)]
        assert np.ravel(found.matrix) == pytest.approx(cells)
        cmc = [100 * fmean(slow.within(probe, rank) for probe in probes) for rank in (1, 3)]
        assert [found.cmc[0], found.cmc[2]] == pytest.approx(cmc)
        across = np.delete(cells, [0, 4, 8]).mean()
        assert found.rank1.mean == pytest.approx(cmc[0] if name == "generic" else across)
        if name == "ou-mvlp":
            mated = [slow.cell(probes, a, b, True) for a, b in product(views, views) if a != b]
            assert found.rank1_mated.mean == pytest.approx(fmean(mated))
        assert found.mean_ap == pytest.approx(100 * fmean(map(slow.average_precision, probes)))
        assert found.fnir[0].fnir == pytest.approx(slow.fnir(probes, 1))
        assert found.det.fnir[45] == pytest.approx(slow.fnir(probes, found.det.fpir[45]))
        same = [d for probe in probes for d, mate, _ in slow.ranking(probe) if mate]
        assert found.histograms.same == np.histogram(same, found.histograms.edges)[0].tolist()
