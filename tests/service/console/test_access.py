import httpx
import pytest
from playwright.sync_api import expect

from scripts.browser import drop, sign_in
from tests.served import ok
from tests.service.console.driving import listening


@pytest.fixture
def statuses(page):
    found = set()
    with listening(page, "response", lambda response: found.add(response.status)):
        yield found


def test_each_role_gets_its_own_screens_and_is_refused_nothing(
    console, store, probe, small, statuses
):
    page = console.page
    store("one")

    def enter(role, screens, tied=True):
        console.enter("keys", role, tied=tied)
        expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(screens)

    enter("monitor", ["Status"], tied=False)
    console.shows(small.manifest.model_id, "POST /enroll", "Run the model")
    console.button("Sign out").click()

    enter("identify", ["Identify", "Status"])
    drop(page, probe)
    console.shows("Match: one", "Needs an admin key")
    console.go("Status")
    console.shows(small.manifest.model_id, "Latency is not shown")
    console.button("Sign out").click()

    enter("enroll", ["Identify", "Enrol", "Subjects", "Status"])
    console.go("Subjects")
    console.button("one").click()
    console.shows("Rename", "Needs an admin key")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    page.keyboard.press("Escape")
    console.button("Sign out").click()

    enter("admin", ["Identify", "Enrol", "Subjects", "Audit log", "Status"])
    expect(console.field("Gallery")).to_be_disabled()
    assert max(statuses) < 400


def test_signing_out_leaves_nothing_behind(console, gallery, store):
    page = console.page
    store("private-id")
    key = console.enter("subjects")["key"]
    page.reload()
    console.shows("private-id")
    console.button("Sign out").click()
    expect(console.field("API key")).to_be_focused()
    expect(console.field("API key")).to_be_empty()
    assert not [text for text in ("private-id", gallery, key) if text in page.content() + page.url]
    assert page.evaluate("sessionStorage.length + localStorage.length + document.cookie") == "0"
    sign_in(page, "gaitid_wrong")
    console.shows("unknown or revoked")
    sign_in(page, "ключ")
    console.shows("only ASCII")


def test_an_admin_makes_a_gallery_and_a_key_and_finds_them_in_the_log(console, server, gallery):
    page = console.page
    own = console.enter("keys", tied=False)
    console.button("New gallery").click()
    console.field("Name").fill("..")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("must not hold")
    console.field("Name").fill(gallery)
    page.keyboard.press("Enter")
    expect(console.field("Gallery")).to_have_value(gallery)

    console.button("New key").click()
    console.field("Role").select_option("enroll")
    console.field("Only for gallery").fill(gallery)
    console.button("Create key").click()
    secret = console.field("The new key").input_value()
    made = ok(server.client.get("/me", headers={"Authorization": f"Bearer {secret}"}))
    assert (made["role"], made["gallery"]) == ("enroll", gallery)
    console.button("Done").click()
    expect(page.locator("dialog")).to_have_count(0)

    console.go("Audit log")
    console.field("Key id").fill(own["key_id"])
    console.field("Scope").select_option(gallery)
    console.button("Filter").click()
    expect(console.column("Action")).to_have_text(["Create key", "Create gallery"])
    console.field("Action").select_option("create_gallery")
    for end in ("From", "To"):
        console.field(end).fill(page.evaluate("new Date().toLocaleDateString('sv')"))
    console.button("Filter").click()
    expect(console.column("Action")).to_have_text(["Create gallery"])

    console.go("Keys")
    console.button(f"Revoke {own['key_id']}").click()
    console.button("Revoke key").click()
    console.shows("no longer valid")
    assert page.evaluate("sessionStorage.length") == 0


def test_the_api_docs_send_a_walk_with_nothing_from_other_hosts(console, server, probe):
    page = console.page
    page.goto("/docs#/walks/inspect_inspect_post")
    console.button("Authorize").click()
    page.locator(".modal-ux input").fill(server.client.headers["authorization"].split()[1])
    page.keyboard.press("Enter")
    console.button("Close").click()
    console.button("Try it out").click()
    page.locator("input[type=file]").set_input_files(probe)
    console.button("Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"frames_used": 16')


def test_the_pages_are_open_and_allow_only_their_own_files(server):
    with httpx.Client(base_url=server.client.base_url, trust_env=False) as anybody:
        for page in ("/", "/docs"):
            headers = anybody.get(page).raise_for_status().headers
            policy = headers["content-security-policy"]
            assert "default-src 'none'" in policy and "script-src 'self';" in policy
            assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert headers["x-content-type-options"] == "nosniff"
        assert anybody.get("/console/main.js").headers["cache-control"] == "no-cache"
        assert anybody.get("/console/%2e%2e/settings.py").status_code == 404
