from playwright.sync_api import expect

from scripts.browser import drop
from tests.served import ok

MARKUP = '<img src="x" onerror="alert(1)"><b>bold</b>'


def test_markup_in_ids_names_and_metadata_stays_text(console, store, probe):
    page, subject_id = console.page, "<i>id"
    store(subject_id, name=MARKUP, metadata={MARKUP: [MARKUP], "badge": 2**63 + 1})
    injected = page.locator("main").locator("img, b, i")
    console.enter("identify")
    drop(page, probe)
    console.shows(f"Match: {subject_id} · {MARKUP}")
    expect(injected).to_have_count(0)
    console.go("Subjects")
    expect(console.column("Name")).to_have_text([MARKUP])
    console.button(subject_id).click()
    expect(page.get_by_role("dialog").locator("dt").nth(3)).to_have_text(MARKUP)
    console.shows(str(2**63 + 1))
    expect(injected).to_have_count(0)
    page.keyboard.press("Escape")
    expect(console.button(subject_id)).to_be_focused()
    console.go("Audit log")
    console.shows(subject_id)
    expect(injected).to_have_count(0)


def test_an_awkward_id_reaches_its_own_subject_and_no_other(console, server, gallery, store):
    page, awkward = console.page, ["a?b#c", "%2F", "%2e%2e", "歩く é\\+&"]
    store("a", *awkward)
    console.enter("subjects")
    for subject_id in awkward:
        console.button(subject_id).click()
        expect(page.get_by_role("img", name=f"A stored walk of {subject_id}")).to_be_visible()
        console.button("Rename").click()
        page.keyboard.insert_text(f"named {subject_id}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog").first).to_contain_text(f"named {subject_id}")
        page.keyboard.press("Escape")
    stored = ok(server.client.get("/subjects", params={"gallery": gallery}))["subjects"]
    assert [subject["name"] for subject in stored] == [None, *(f"named {one}" for one in awkward)]
    assert page.url.endswith("/#subjects")


def test_an_id_that_no_path_can_hold_is_never_sent(console):
    """The service refuses to store one, so the list is made up."""
    record = {"subject_id": "..", "metadata": {}, "templates": 1, "created_at": "2027-01-01"}
    console.page.route("**/subjects?*", lambda route: route.fulfill(json={"subjects": [record]}))
    console.enter("subjects")
    console.button("..").click()
    console.shows("cannot address an id")


def test_subjects_are_paged_searched_and_lose_walks(console, server, gallery, store):
    page, ids = console.page, [f"walker-{number}" for number in range(26)]
    store(*ids)
    console.enter("subjects")
    expect(console.column("Subject id")).to_have_text(ids[:25])
    console.button("Next").click()
    expect(console.column("Subject id")).to_have_text(ids[25:])

    console.button("walker-25").click()
    console.button("Delete walk").click()
    console.button("Delete walk").click()
    console.shows("No walks")
    assert ok(server.client.get(f"/galleries/{gallery}"))["templates"] == 25
    console.button("Delete subject").click()
    console.button("Delete subject").click()
    expect(console.column("Subject id")).to_have_text(ids[:25])
    expect(page.locator("main > .region")).to_be_focused()

    console.field("Search").fill("ER-2")
    expect(console.column("Subject id")).to_have_text([ids[2], *ids[20:25]])
    console.field("Search").fill("nobody")
    console.shows("No subject found")


def test_a_list_that_fails_to_load_can_be_tried_again(console, store):
    store("one")
    held = console.hold("**/subjects?*")
    console.enter("subjects")
    console.shows("Loading subjects")
    console.wait_until(lambda: held)
    held[0].fulfill(status=502, body="<h1>A proxy's page</h1>")
    console.shows("Could not load this", "status 502")
    console.page.unroute("**/subjects?*")
    console.button("Try again").click()
    expect(console.column("Subject id")).to_have_text(["one"])
