"""The report's figures, as SVG elements."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from gaitid_model.evaluation.scores import Condition, Scores
from gaitid_model.evaluation.tables import view_name

_STYLE = {
    "text.parse_math": False,  # A view's name may hold `$`.
    "svg.fonttype": "none",  # The browser sets the text, so it can be searched, in any script.
    "svg.hashsalt": "gaitid",  # The same scores give the same page.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_LONGEST_TICK = 14


class Section(NamedTuple):
    title: str
    caption: str
    svgs: list[str]


def sections(scores: Scores) -> list[Section]:
    def each(draw: Callable[[Condition, Axes], None], size: tuple[float, float]) -> list[str]:
        several = len(scores.conditions) > 1
        return [
            _svg(partial(draw, condition), size, name if several else "")
            for name, condition in scores.conditions.items()
        ]

    generic, result = scores.protocol == "generic", []
    searched = "the whole gallery" if generic else "every gallery view but the probe's own"
    if scores.views:
        side = max(4.2, 0.3 * len(scores.views) + 0.9)
        caption = "Rank-1 (%) when the gallery is cut to one view. " + (
            "Probes whose subject has no entry in that view are left out."
            if generic
            else "The diagonal is not part of the score."
        )
        matrices = each(partial(_matrix, scores.views), (side, side))
        result.append(Section("View matrix", caption, matrices))
    curves = [_svg(partial(_cmc, scores), (5.2, 3.4), "CMC")]
    if any(condition.det.fnir for condition in scores.conditions.values()):
        curves.append(_svg(partial(_det, scores), (5.2, 3.4), "DET"))
    return [
        *result,
        Section("Ranks and errors", f"Each probe searches {searched}.", curves),
        Section(
            "Distances",
            f"From each probe to each entry of {searched}.",
            each(_histograms, (4.2, 3)),
        ),
    ]


def _svg(draw: Callable[[Axes], None], size: tuple[float, float], title: str) -> str:
    text = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.add_subplot(title=title)
        draw(axes)
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=metadata)
    document = text.getvalue()
    return document[document.index("<svg") :]


def _matrix(views: list[str], condition: Condition, axes: Axes) -> None:
    cells, places = np.array(condition.matrix, float), np.arange(len(views))
    axes.pcolormesh(places, places, cells, cmap="Blues", vmin=0, vmax=100)
    for row, column in np.argwhere(np.isfinite(cells)):
        cell = cells[row, column]
        colour = "white" if cell > 60 else "black"
        axes.text(column, row, f"{cell:.0f}", ha="center", va="center", size=7.5, color=colour)
    names = [_shortened(view_name(view)) for view in views]
    axes.set_xticks(places, names, rotation=90 if max(map(len, names)) > 3 else 0, size=8)
    axes.set_yticks(places, names, size=8)
    axes.set(xlabel="Gallery view", ylabel="Probe view", aspect="equal")
    axes.invert_yaxis()


def _shortened(name: str) -> str:
    """Names tend to differ at one end or the other."""
    half = _LONGEST_TICK // 2
    return name if len(name) <= _LONGEST_TICK else f"{name[: half - 1]}…{name[-half:]}"


def _cmc(scores: Scores, axes: Axes) -> None:
    for name, condition in scores.conditions.items():
        axes.plot(range(1, len(condition.cmc) + 1), condition.cmc, ".-", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlim(left=0.5)
    axes.set(xlabel="Rank", ylabel="Probes whose subject is within the rank (%)")
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -1), min(high, 101))
    _finish_curves(scores, axes)


def _det(scores: Scores, axes: Axes) -> None:
    for name, condition in scores.conditions.items():
        axes.plot(condition.det.fpir, condition.det.fnir, label=name)
    axes.set(xscale="log", xlabel="FPIR: strangers matched (%)", ylim=(-2, 102))
    axes.set_ylabel("FNIR: enrolled people missed (%)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    _finish_curves(scores, axes)


def _finish_curves(scores: Scores, axes: Axes) -> None:
    axes.grid(alpha=0.3)
    if len(scores.conditions) > 1:
        axes.legend()


def _histograms(condition: Condition, axes: Axes) -> None:
    found = condition.histograms
    kinds = [("Same subject", found.same, "C4"), ("Different subjects", found.different, "C7")]
    for name, counts, colour in kinds:
        if pairs := sum(counts):
            shares, label = 100 * np.array(counts) / pairs, f"{name} ({pairs:,} pairs)"
            axes.stairs(shares, found.edges, fill=True, alpha=0.6, color=colour, label=label)
    axes.set(xlabel="Distance", ylabel="Share of the pairs (%)")
    if found.edges:
        axes.margins(y=0.3)
        axes.legend(loc="upper left")
