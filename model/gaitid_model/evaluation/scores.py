"""What an evaluation found. Rates are in per cent; None stands where nothing was measured."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from gaitid_model.evaluation.protocols import ProtocolName


def _printable(text: object) -> object:
    if not isinstance(text, str):
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


Name = Annotated[str, BeforeValidator(_printable)]
"""A folder's name may hold control codes, or bytes that are not UTF-8: those are spelt out."""

Row = list[float | None]
"""One figure for each of `Scores.views`."""


class _Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Rank1(_Finite):
    mean: float | None
    by_view: Row


class Fnir(_Finite):
    fpir: float
    fnir: float | None = None
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    strangers_needed: int
    """The least number of strangers' searches that can show this FPIR."""


class Det(_Finite):
    fpir: list[float]
    fnir: list[float]


class Histograms(_Finite):
    edges: list[float]
    same: list[int]
    different: list[int]


class Condition(_Finite):
    probes: int
    rank1: Rank1
    rank1_mated: Rank1 | None
    """OU-MVLP's other convention: without probes whose subject is absent from a gallery view."""
    paper: Rank1 | None
    matrix: list[Row]
    """Rank-1, `[probe view][gallery view]`."""
    cmc: list[float]
    mean_ap: float
    fnir: list[Fnir]
    det: Det
    histograms: Histograms


class Counts(_Finite):
    subjects: int
    views: int
    gallery: int
    probes: int
    refused: int
    """Of the gallery and the probes."""
    unused: int
    """Sequences that the protocol has no place for."""
    enrolled_subjects: int
    stranger_searches: int


class Scores(_Finite):
    protocol: ProtocolName
    gallery_walks: list[Name] | None
    comparable: bool
    """Whether the data is the paper's whole test set."""
    counts: Counts
    rank1: float
    """The mean over the conditions."""
    views: list[Name]
    conditions: dict[str, Condition]
