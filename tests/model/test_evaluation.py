from itertools import product

import numpy as np
import pytest

from gaitid_model.evaluation.casia_b import Labels, fnir, rank1

GALLERY = Labels.of(list(product("ab", ["nm-01"], "xy")))
PROBES = Labels.of(list(product("ab", ["nm-05", "bg-01", "cl-01"], "xy")))


def perfect():
    return np.where(PROBES.subject[:, None] == GALLERY.subject, 1.0, 2.0)


def test_rank1_ignores_the_probes_own_view_and_counts_a_refusal_as_wrong():
    distances = perfect()
    distances[PROBES.view[:, None] == GALLERY.view] = 0
    distances[(PROBES.walk == "cl-01") & (PROBES.subject == "b"), :2] = 0.5
    distances[2] = np.inf
    assert rank1(distances, PROBES, GALLERY) == {"NM": 100, "BG": 75, "CL": 50}


def test_fnir_counts_enrolled_people_who_are_further_than_the_nearest_strangers():
    distances = perfect()
    distances[4] = 3
    assert fnir(distances, PROBES, GALLERY, 0.01) == pytest.approx({"NM": 0, "BG": 0, "CL": 50})
