"""What a benchmark found, as JSON, text and a chart."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from gaitid.bench.timing import Timing

Work = Literal["embed", "ingest", "search", "end_to_end"]


class Row(BaseModel):
    title: str
    ours: Timing
    baseline: Timing
    others: dict[str, Timing] = Field({}, description="Further forms of the baseline.")

    @property
    def speedup(self) -> float:
        return self.baseline.median_ms / self.ours.median_ms

    def __str__(self) -> str:
        sides = {"gaitid": self.ours, "baseline": self.baseline, **self.others}
        lines = (f"  {name}: {timing}" for name, timing in sides.items())
        return "\n".join([f"{self.title}: {self.speedup:.1f}×", *lines])


class Report(BaseModel):
    setting: dict[str, str | int]
    rows: dict[Work, Row] = {}
    requests_a_second: dict[str, float] = {}
    one_client: dict[str, Timing] = {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def speedup(self) -> dict[Work, float]:
        """Of the medians."""
        return {work: round(row.speedup, 2) for work, row in self.rows.items()}

    def draw(self, file: Path) -> None:
        """Each kind of work has a scale of its own, from zero."""
        from matplotlib.figure import Figure

        figure = Figure((7, 1.15 * len(self.rows)), layout="constrained")
        for row, axes in zip(self.rows.values(), figure.subplots(len(self.rows)), strict=True):
            medians = [row.baseline.median_ms, row.ours.median_ms]
            bars = axes.barh(["baseline", "gaitid"], medians, color=["#9aa0a6", "#1a73e8"])
            axes.bar_label(bars, fmt="{:,.1f} ms", padding=4)
            axes.set_title(f"{row.title}: {row.speedup:.1f}×", loc="left", fontsize=10)
            axes.set(xlim=(0, 1.2 * max(medians)), xticks=[])
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        figure.savefig(file)
