import io
from html.parser import HTMLParser

import pytest
from rich.console import Console

from gaitid_model.evaluation import paper
from gaitid_model.evaluation.report import Evaluation, to_html
from gaitid_model.evaluation.tables import tables
from tests.model.evaluation.cases import grid, on_a_line, scattered, scored

ODD_VIEWS = ["<script>", "[/red]", r"$\nope$", "\x1b[2J", "\udcff", "正面", "", "long" * 30]


class Page(HTMLParser):
    def __init__(self, scores, name="small"):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        evaluation = Evaluation(model=name, data=name, pooling="whole", scores=scores)
        assert Evaluation.model_validate_json(evaluation.model_dump_json()) == evaluation
        self.feed(to_html(evaluation).encode().decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for key, value in attrs if key.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def printed(scores):
    console = Console(file=io.StringIO(), width=80)
    console.print(*tables(scores))
    return console.file.getvalue()


def rows(scores):
    return [line.split() for line in printed(scores).splitlines()]


@pytest.fixture(scope="module")
def casia_b():
    labels = grid(["075", "076"], ["bg-01", "cl-01", "nm-01", "nm-05"], paper.CASIA_B_VIEWS)
    return scored(labels, scattered(labels))


@pytest.fixture(scope="module")
def odd():
    labels = grid("ab", ["<i>", "2"], ODD_VIEWS)
    return scored(labels, scattered(labels), gallery_walks=["<i>"])


def test_the_terminal_shows_each_view_beside_the_papers_figure(casia_b):
    assert ["180", "100.0", "95.1", "100.0", "91.7", "100.0", "72.0"] in rows(casia_b)
    assert "Not comparable" in printed(casia_b)
    assert "Not comparable" not in printed(casia_b.model_copy(update={"comparable": True}))
    assert "FPIR 1% needs 100 strangers' searches" in printed(casia_b)


def test_the_terminal_shows_both_of_ou_mvlps_conventions():
    scores = scored(*on_a_line("00002/00/000=0 00002/01/015=1 00004/01/015=9 00006/00/000=20"))
    assert ["000", "50.0", "85.6", "100.0"] in rows(scores)
    assert ["015", "–", "90.4", "–"] in rows(scores)


def test_the_page_holds_every_table_and_figure_and_fetches_nothing(casia_b):
    page = Page(casia_b)
    assert (page.tags.count("table"), page.tags.count("svg")) == (3, 8)
    assert "95.1" in page.texts
    assert all(link.startswith("#") for link in page.links)
    assert not {"script", "link", "img", "image"} & set(page.tags)


def test_names_stay_text_on_the_page(odd):
    page = Page(odd, name="</title><b>\udcff")
    assert not {"script", "b", "i"} & set(page.tags)
    for view in ("<script>", r"$\nope$", "正面"):
        assert page.texts.count(view) == 3, "in the table and on both axes"


def test_names_stay_text_in_the_terminal(odd):
    text = printed(odd)
    assert all(view in text for view in ("[/red]", r"\x1b[2J", r"\udcff", "(none)"))
    assert "…" not in text


@pytest.mark.parametrize("text", ["a/1=0 a/2=1 b/1=5", "a/1=0 a/2=x b/1=5"])
def test_the_least_data_still_makes_a_page(text):
    assert Page(scored(*on_a_line(text))).tags.count("svg") == 2
