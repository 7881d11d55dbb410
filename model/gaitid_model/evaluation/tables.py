"""The scores as tables of plain text, for the terminal and for the report."""

from typing import NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from gaitid_model.evaluation.metrics import mean
from gaitid_model.evaluation.scores import Condition, Fnir, Rank1, Scores

NOTHING = "–"


class Sheet(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def tables(scores: Scores) -> list[Table]:
    """For a terminal of 80 columns or more."""
    return [as_table(sheet) for sheet in sheets(scores)]


def sheets(scores: Scores) -> list[Sheet]:
    return [_summary(scores), *([_by_view(scores)] if scores.views else []), _open_set(scores)]


def view_name(view: str) -> str:
    return view or "(none)"


def as_table(sheet: Sheet) -> Table:
    table = Table(
        title=Text(sheet.title, style="bold"),
        title_justify="left",
        caption=Text("".join(f"{note}\n" for note in sheet.notes)),
        caption_justify="left",
        caption_style="none",
        box=box.SIMPLE_HEAD,
        min_width=72,
    )
    table.add_column(Text(sheet.header[0]), overflow="fold")
    for heading in sheet.header[1:]:
        table.add_column(Text(heading), justify="right", no_wrap=True)
    for row in sheet.rows:
        table.add_row(*map(Text, row))
    return table


def _figure(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.1f}"


def _rank1_columns(condition: Condition) -> dict[str, Rank1]:
    columns = {
        "Rank-1": condition.rank1,
        "Paper": condition.paper,
        "Mated only": condition.rank1_mated,
    }
    return {heading: column for heading, column in columns.items() if column}


def _not_comparable(scores: Scores) -> list[str]:
    if scores.comparable or scores.protocol == "generic":
        return []
    return ["Not comparable with the paper: this is not its whole test set and gallery."]


def _summary(scores: Scores) -> Sheet:
    figures = {
        name: {
            **{heading: column.mean for heading, column in _rank1_columns(condition).items()},
            **{f"CMC {k}": condition.cmc[k - 1] for k in (1, 5) if k <= len(condition.cmc)},
            "mAP": condition.mean_ap,
        }
        for name, condition in scores.conditions.items()
    }
    headings = list(next(iter(figures.values())))
    if scores.protocol == "generic":
        headings.remove("CMC 1")  # It is the rank-1.
    rows = [
        [name, f"{scores.conditions[name].probes:,}", *(_figure(row[h]) for h in headings)]
        for name, row in figures.items()
    ]
    if len(rows) > 1:
        means = (_figure(mean(row[h] for row in figures.values())) for h in headings)
        rows.append(["Mean", "", *means])
    header = ["Condition", "Probes", *headings]
    return Sheet(f"Summary, {scores.protocol} protocol (%)", header, rows, _summary_notes(scores))


def _summary_notes(scores: Scores) -> list[str]:
    counts = scores.counts
    walks = ", ".join(scores.gallery_walks or ["each subject's first walk"])
    notes = [f"{counts.subjects:,} subjects; a gallery of {counts.gallery:,} sequences ({walks})."]
    if scores.protocol != "generic":
        notes.append("Rank-1 searches one other view at a time; CMC and mAP, all at once.")
        notes.append("The paper is that of GaitASMS, whichever model is scored.")
    if scores.protocol == "ou-mvlp":
        notes.append(
            "A probe whose subject has no entry in a gallery view is an error in Rank-1, "
            "as in the paper, and is left out of Mated only."
        )
    if counts.refused:
        notes.append(
            f"Refused sequences: {counts.refused:,}. "
            "Such a probe counts as wrong; such a gallery entry is absent."
        )
    if counts.unused:
        notes.append(f"Sequences that are neither gallery nor probe: {counts.unused:,}.")
    return notes + _not_comparable(scores)


def _by_view(scores: Scores) -> Sheet:
    header, columns = ["Probe view"], []
    for name, condition in scores.conditions.items():
        for heading, column in _rank1_columns(condition).items():
            header.append(name if heading == "Rank-1" and len(scores.conditions) > 1 else heading)
            columns.append([*column.by_view, column.mean])
    generic = scores.protocol == "generic"
    names = [*map(view_name, scores.views), "All" if generic else "Mean"]
    rows = [[name, *map(_figure, row)] for name, *row in zip(names, *columns, strict=True)]
    notes = ["Against the whole gallery." if generic else "The mean over the other gallery views."]
    if len(scores.views) < scores.counts.views:
        notes.append(f"The {len(scores.views)} commonest of {scores.counts.views:,} views.")
    return Sheet("Rank-1 by probe view (%)", header, rows, notes + _not_comparable(scores))


def _open_set(scores: Scores) -> Sheet:
    def cell(rate: Fnir) -> str:
        if rate.interval is None:
            return NOTHING
        return "{} ({}–{})".format(*map(_figure, (rate.fnir, *rate.interval)))

    rates, searches = next(iter(scores.conditions.values())).fnir, scores.counts.stranger_searches
    notes = [
        f"Enrolled subjects: {scores.counts.enrolled_subjects:,}. "
        f"Strangers' searches: {searches:,}. In brackets, the 95% interval."
    ]
    for rate in rates:
        if searches < rate.strangers_needed:
            notes.append(
                f"FPIR {rate.fpir:g}% needs {rate.strangers_needed:,} strangers' searches."
            )
    for name, condition in scores.conditions.items():
        if not condition.det.fnir and searches > 1:
            notes.append(f"No enrolled subject has a probe in condition {name}.")
    return Sheet(
        "Open set: enrolled people missed (%)",
        ["Condition", *(f"FNIR at FPIR {rate.fpir:g}%" for rate in rates)],
        [[name, *map(cell, condition.fnir)] for name, condition in scores.conditions.items()],
        notes,
    )
