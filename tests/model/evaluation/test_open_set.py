import pytest

from tests.model.evaluation.cases import on_a_line, scored


def open_set(enrolled, strangers):
    """Each list holds one subject's searches, as distances from the nearest enrolled entry."""
    assert len(enrolled) == len(strangers)
    entries = []
    for number, searches in enumerate(enrolled + strangers):
        known = number < len(enrolled)
        entries.append(f"{number}/1={100 * number}")
        entries += [f"{number}/2={100 * number + d if known else d}" for d in searches]
    return scored(*on_a_line(" ".join(entries))).conditions["all"].fnir


def test_a_search_is_missed_unless_it_is_nearer_than_the_threshold():
    # Of 201 strangers' searches, 1% lets in 2: the third nearest sets the threshold.
    rate, _ = open_set([[1, 6, 7, 8]], [[5, 6, 7, *[30] * 198]])
    assert (rate.threshold, rate.fnir) == (7, 50)


def test_too_few_strangers_give_no_figure_but_say_how_many_are_needed():
    enough, too_few = open_set([[1]], [[9] * 100])
    assert enough.fnir == 0
    assert (too_few.fnir, too_few.interval, too_few.strangers_needed) == (None, None, 1000)
    assert open_set([[1]], [[9] * 99 + ["x"]])[0].fnir is None
    assert open_set([[1]], [[9] * 1000])[1].fnir == 0


def test_no_miss_among_few_people_leaves_a_wide_interval():
    rate, _ = open_set([[1] * 20] * 10, [[9] * 20] * 10)
    assert rate.interval == pytest.approx((0, 25.9), abs=0.05)


def test_the_interval_resamples_subjects_and_is_repeatable():
    # 400 independent searches would give 45–55.
    case = [[1] * 40] * 5 + [[20] * 40] * 5, [[9] * 10] * 10
    rate, _ = open_set(*case)
    assert rate.fnir == 50
    assert rate.interval == pytest.approx((20, 80), abs=10)
    assert open_set(*case)[0] == rate


def test_the_interval_covers_the_doubt_about_the_threshold():
    # One stranger sets the threshold, and a third of the draws lack them.
    rate, _ = open_set([[5]] * 40, [[2] * 5] + [[9] * 5] * 39)
    assert (rate.fnir, rate.interval) == (100, (0, 100))


def test_distractors_are_enrolled_beside_half_of_the_other_subjects():
    counts = scored(*on_a_line("a/1=0 b/1=9 c/1=20 c/2=21 d/1=30 d/2=31 d/3=32")).counts
    assert (counts.enrolled_subjects, counts.stranger_searches) == (3, 2)
