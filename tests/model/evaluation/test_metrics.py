import numpy as np
import pytest

from gaitid_model.evaluation.histograms import MOST_BINS, Tally
from gaitid_model.evaluation.metrics import average_precision, leave_one_walk_out
from tests.model.evaluation.cases import grid, on_a_line


def test_average_precision_puts_mates_last_in_a_tie_and_skips_what_is_not_searched():
    distances = np.array([[1, 2, 3, 4], [0, 0, 0, 0], [np.inf, 2, 3, np.inf], [1, 2, 3, 4]], "f4")
    mates = np.array([[1, 0, 1, 0]] * 3 + [[0] * 4], bool)
    expected = [(1 + 2 / 3) / 2, (1 / 3 + 2 / 4) / 2, 1 / 2, 0]
    assert average_precision(distances, mates) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # b is no probe, but lies nearer to a/2 than a/1 does.
        ("a/1=0 a/2=3 b/1=5", (50, 75)),
        # With the same walk searched, a/1 would find itself; as it is, both find b first.
        ("a/1=0 a/1=0 a/2=3 b/1=1", (0, 100 * (1 / 2 + 1 / 2 + (1 / 2 + 2 / 3) / 2) / 3)),
        # b is in a/1's own view, so only a/2 meets it.
        ("a/1/x=0 a/2/y=3 b/1/x=1", (50, 75)),
        # No mate lies in another view, so all views are searched.
        ("a/1/x=0 a/2/x=3 b/1/y=5", (50, 75)),
        ("a/1=x a/2=x b/1=x", (0, 0)),
    ],
)
def test_leave_one_walk_out(text, expected):
    assert leave_one_walk_out(*on_a_line(text)) == pytest.approx(expected)


def test_leave_one_walk_out_gives_nothing_without_a_second_walk():
    assert leave_one_walk_out(*on_a_line("a/1/x=0 a/1/y=0 b/1/x=5")) is None
    assert leave_one_walk_out([], np.zeros((0, 1, 1), np.float32)) is None


def test_leave_one_walk_out_gives_a_collapsed_model_no_credit():
    assert leave_one_walk_out(grid("ab", "12"), np.ones((4, 2, 3), "f4")) == (0, 100 * (1 / 3))


@pytest.mark.parametrize(("low", "high"), [(0, 0), (3, 3), (0, 1e-6), (5, 5.01), (2, 9000)])
def test_histograms_are_exact_at_any_scale(low, high):
    random, tally = np.random.default_rng(0), Tally()
    distances = random.uniform(low, high, (20, 50)).astype(np.float32)
    mates = random.random(distances.shape) < 0.2
    tally.add(distances[:5], mates[:5])
    tally.add(distances[5:], mates[5:])
    tally.add(np.full((1, 2), np.inf, np.float32), np.array([[True, False]]))
    found = tally.histograms()
    assert found.same == np.histogram(distances[mates], found.edges)[0].tolist()
    assert found.different == np.histogram(distances[~mates], found.edges)[0].tolist()
    assert sum(found.same + found.different) == distances.size
    assert len(found.same) <= MOST_BINS
