"""An evaluation, and its page of HTML."""

from importlib.resources import files
from typing import Literal

from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel

from gaitid_model.evaluation.figures import sections
from gaitid_model.evaluation.scores import Name, Scores
from gaitid_model.evaluation.tables import sheets


class Evaluation(BaseModel):
    model: Name
    data: Name
    pooling: Literal["windows", "whole"]
    scores: Scores


def to_html(evaluation: Evaluation) -> str:
    """One page that fetches nothing and runs no script. Write it as UTF-8."""
    source = files("gaitid_model.evaluation").joinpath("report.html.jinja").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(source).render(
        evaluation=evaluation,
        sheets=sheets(evaluation.scores),
        sections=sections(evaluation.scores),
    )
