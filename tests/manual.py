"""The manual's pages as their code blocks, commands and links."""

import re
import shlex
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
# What comes before the arguments of `gaitid`, wherever a page runs it.
LAUNCH = re.compile(
    r"(\w+=\S+ +)*(gaitid|.* -m gaitid|docker compose (exec.*? gaitid gaitid|run.* trainer))( |$)"
)


@cache
def tokens(page):
    """Those within a paragraph, a heading or a table too."""
    blocks = MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def blocks(page):
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def commands(block):
    lines = (line.strip() for line in re.sub(r"\\\n\s*", "", block).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def mentions(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def arguments(command):
    """Those that it gives to `gaitid`, or None if it is another command."""
    launch = LAUNCH.match(command)
    return launch and shlex.split(command[launch.end() :], comments=True)


def links(page):
    found = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [link for link in found if link and not re.match(r"\w+:", link)]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
