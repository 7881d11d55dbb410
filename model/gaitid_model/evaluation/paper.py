"""The data sets' definitions, and the rank-1 of the GaitASMS paper on them."""

from typing import NamedTuple

CASIA_B_GALLERY = ("nm-01", "nm-02", "nm-03", "nm-04")
CASIA_B_PROBES = {"NM": ("nm-05", "nm-06"), "BG": ("bg-01", "bg-02"), "CL": ("cl-01", "cl-02")}
CASIA_B_SUBJECTS = tuple(f"{number:03}" for number in range(75, 125))
CASIA_B_VIEWS = tuple(f"{angle:03}" for angle in range(0, 181, 18))

OU_MVLP_WALKS = ("00", "01")
OU_MVLP_SUBJECTS = 5154
OU_MVLP_VIEWS = tuple(f"{start + angle:03}" for start in (0, 180) for angle in range(0, 91, 15))

ONLY_CONDITION = "all"


class Published(NamedTuple):
    rank1: float
    by_view: dict[str, float]


def _row(rank1: float, views: tuple[str, ...], figures: str) -> Published:
    return Published(rank1, dict(zip(views, map(float, figures.split()), strict=True)))


PUBLISHED = {
    ("casia-b", "NM"): _row(
        97.9, CASIA_B_VIEWS, "96.4 98.1 98.6 98.0 97.3 96.7 98.6 99.4 99.2 99.6 95.1"
    ),
    ("casia-b", "BG"): _row(
        95.8, CASIA_B_VIEWS, "92.7 96.2 97.3 96.4 95.9 93.4 95.6 98.1 98.3 97.7 91.7"
    ),
    ("casia-b", "CL"): _row(
        86.7, CASIA_B_VIEWS, "73.8 91.7 93.5 91.5 87.6 82.6 87.3 91.8 92.9 88.9 72.0"
    ),
    ("ou-mvlp", ONLY_CONDITION): _row(
        89.9, OU_MVLP_VIEWS, "85.6 90.4 91.2 91.6 91.1 90.9 90.4 89.2 89.1 90.4 90.5 89.8 89.5 89.0"
    ),
}
"""By protocol and condition."""
