"""One page on the shared service. Its tests keep apart by the names of their galleries."""

import pytest
from playwright.sync_api import expect

from scripts.browser import CHROMIUM, chromium
from tests.conftest import require
from tests.served import as_export, lines_of, ok, subject_lines, walk
from tests.service.console.driving import Console, listening

# Only a failing test waits this long.
expect.set_options(timeout=30_000)


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="package")
def page(server):
    """One for all, since opening a window costs more than most of these tests."""
    require(CHROMIUM, "chromium on the PATH")
    with chromium() as browser:
        yield browser.new_page(base_url=str(server.client.base_url))


@pytest.fixture
def console(page, server, gallery):
    """Any script error, breach of the page's policy or request to another host fails the test."""
    url, faults = str(server.client.base_url), []

    def note_request(request):
        if not request.url.startswith((f"{url}/", f"blob:{url}/")):
            faults.append(request.url)

    def note_error(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    with (
        listening(page, "request", note_request),
        listening(page, "console", note_error),
        listening(page, "pageerror", lambda error: faults.append(error)),
    ):
        page.emulate_media(reduced_motion="reduce")
        page.goto("/")
        yield Console(page, server, gallery)
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("sessionStorage.clear()")
    assert faults == []


@pytest.fixture(scope="package")
def template(server):
    """Walker 1's, as an export's line. Importing it is much quicker than enrolling it."""
    server.enroll("any", walk(), gallery="console")
    return lines_of(server.client.get("/galleries/console/export").content)[1]


@pytest.fixture
def store(server, gallery, template):
    """Gives each of the subjects walker 1's template."""

    def store(*subject_ids, into=gallery, **fields):
        lines = [line for one in subject_ids for line in subject_lines(one, template, **fields)]
        ok(server.client.post(f"/galleries/{into}/import", content=as_export(lines)))

    return store


@pytest.fixture
def probe(tmp_path):
    """Walker 1's walk in a file."""
    path = tmp_path / "probe.npy"
    path.write_bytes(walk())
    return path
