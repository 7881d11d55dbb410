import json
import unicodedata
import uuid
from urllib.parse import quote

import pytest

from gaitid.demo import STRANGER
from tests.served import as_export, assert_problem, ok, pages, send, subject_lines, walk

ODD_IDS = [
    *("a b", "é 步🚶", "a.b", "...", "a%2Fb", "50%", "a?b#c", "a+b&c=d", "a\\b", "a;b"),
    *("templates", "merge", "null", "ONE", "步" * 256),
]


def listed(client, **params):
    return [
        s["subject_id"] for page in pages(client, "/subjects", "subjects", **params) for s in page
    ]


def template_ids(client, subject_id):
    found = ok(client.get(f"/subjects/{subject_id}/templates"))["templates"]
    return [template["template_id"] for template in found]


def add(api, gallery, names):
    lines = [line for id, name in names.items() for line in subject_lines(id, name=name)]
    ok(api.load(gallery, as_export(lines)))


def test_a_subject_is_read_alone_as_it_is_in_the_list(client):
    one = ok(client.get("/subjects/one"))
    assert (one["name"], one["metadata"], one["templates"]) == ("First", {"a": 1}, 2)
    assert ok(client.get("/subjects"))["subjects"] == [one, ok(client.get("/subjects/two"))]


def test_every_route_says_which_subject_is_missing(api, client, gallery):
    for response in (
        client.get("/subjects/nobody"),
        client.patch("/subjects/nobody", json={"name": "x"}),
        client.delete("/subjects/nobody"),
        client.get("/subjects/nobody/templates"),
        client.delete(f"/subjects/nobody/templates/{uuid.uuid4()}"),
        client.post("/subjects/nobody/merge", json={"source": "one"}),
        client.post("/subjects/one/merge", json={"source": "nobody"}),
    ):
        assert_problem(response, 404, "subject_not_found", "'nobody'")
    assert api.size(gallery) == (2, 3)


def test_cursors_give_each_subject_once(api, client, gallery):
    add(api, gallery, dict.fromkeys("abcd"))
    assert list(map(len, pages(client, "/subjects", "subjects", limit=3))) == [3, 3]
    assert listed(client, limit=4) == listed(client, limit=1) == ["one", "two", *"abcd"]


def test_a_cursor_outlives_the_subjects_before_it(api, client, gallery):
    add(api, gallery, dict.fromkeys("ab"))
    cursor = ok(client.get("/subjects", params={"gallery": gallery, "limit": 2}))["next_cursor"]
    ok(client.delete("/subjects/one"))
    ok(client.delete("/subjects/two"))
    assert listed(client, cursor=cursor) == ["a", "b"]


def test_a_search_finds_part_of_an_id_or_name_in_any_case_and_has_no_wildcards(
    api, client, gallery
):
    names = {"50%": None, "a_b": None, "axb": "Große Ölkanne", "c\\d": "ΟΔΟΣ 步行", "q": "x/y"}
    add(api, gallery, names)
    wanted = {
        "ON": ["one"],
        "irs": ["one"],
        "%": ["50%"],
        "_": ["a_b"],
        "\\": ["c\\d"],
        "/": ["q"],
        "GROSSE öl": ["axb"],
        "οδος": ["c\\d"],
        "步": ["c\\d"],
        "' OR 1=1 --": [],
    }
    assert {text: listed(client, search=text) for text in wanted} == wanted
    assert listed(client, search="b", limit=1) == ["a_b", "axb"]


def test_a_search_finds_an_accent_however_it_is_encoded(api, client, gallery):
    composed, split = (unicodedata.normalize(form, "Café") for form in ("NFC", "NFD"))
    add(api, gallery, {"a": composed, "b": split})
    assert listed(client, search=composed) == listed(client, search=split) == ["a", "b"]


def test_a_bad_query_is_named(client, gallery):
    bad = [("limit", 0), ("limit", 1001), ("cursor", "x"), ("cursor", "9" * 19), ("serach", "a")]
    for name, value in [*bad, ("search", "\0")]:
        response = client.get("/subjects", params={"gallery": gallery, name: value})
        assert_problem(response, 422, "invalid_field", repr(name))


def test_any_id_that_can_be_stored_can_be_used_in_a_path(api, client, gallery):
    add(api, gallery, dict.fromkeys(ODD_IDS))
    for subject_id in ODD_IDS:
        path = f"/subjects/{quote(subject_id, safe='')}"
        assert ok(client.patch(path, json={"name": "x"}))["subject_id"] == subject_id
        assert ok(client.get(f"{path}/templates"))["templates"] == []
        ok(client.delete(path))
    assert listed(client) == ["one", "two"]


@pytest.mark.parametrize("subject_id", ["one/", "one/templates/{template}"])
def test_an_id_with_a_slash_is_never_taken_for_another_path(api, client, gallery, subject_id):
    subject_id = subject_id.format(template=template_ids(client, "one")[0])
    response = client.delete(f"/subjects/{quote(subject_id, safe='')}", follow_redirects=True)
    assert response.status_code in (404, 422)
    assert api.size(gallery) == (2, 3)


def test_an_empty_gallery_in_a_query_does_not_mean_the_default_one(on_sqlite):
    answer = on_sqlite.client.delete("/subjects/anybody?gallery=")
    assert_problem(answer, 422, "invalid_field", "'gallery' is empty")


def test_an_update_replaces_only_the_fields_that_it_gives(client):
    def update(**fields):
        answer = ok(client.patch("/subjects/one", json=fields))
        assert answer == ok(client.get("/subjects/one"))
        return answer["name"], answer["metadata"]

    metadata = {"b": ["\0", None, 1.5, 2**70], "步": {}}
    assert update() == ("First", {"a": 1})
    assert update(name="Renamed") == ("Renamed", {"a": 1})
    assert update(metadata=metadata) == ("Renamed", metadata)
    assert (listed(client, search="renamed"), listed(client, search="first")) == (["one"], [])
    assert update(name=None, metadata={}) == (None, {})
    assert listed(client, search="renamed") == []


def test_a_bad_update_is_named_and_changes_nothing(client):
    before = ok(client.get("/subjects/one"))
    for body, name in [
        ('{"name": ""}', "name"),
        ('{"name": "\\u0000"}', "name"),
        ('{"name": "x", "metadata": [1]}', "metadata"),
        ('{"metadata": {"a": NaN}}', "metadata"),
        ('{"metadata": {"a": 1e999}}', "metadata"),
        (json.dumps({"metadata": {"a": "x" * 20_000}}), "metadata"),
        ('{"subject_id": "other"}', "subject_id"),
    ]:
        response = client.patch("/subjects/one", content=body)
        assert_problem(response, 422, "invalid_field", repr(name))
    for body in ("", "{", "[]", "name=x"):
        assert_problem(client.patch("/subjects/one", content=body), 400, "malformed_json")
    assert ok(client.get("/subjects/one")) == before


def test_a_merge_moves_the_templates_and_fills_what_the_subject_lacks(client):
    templates = template_ids(client, "one") + template_ids(client, "two")
    merged = ok(client.post("/subjects/two/merge", json={"source": "one"}))
    assert (merged["name"], merged["metadata"]) == ("First", {"a": 2, "b": 2})
    assert template_ids(client, "two") == templates
    assert listed(client) == listed(client, search="first") == ["two"]
    [found] = ok(send(client, "/identify", walk(1)))["candidates"]
    assert (found["subject_id"], found["template_id"]) == ("two", templates[0])


def test_a_merge_keeps_one_template_of_a_walk_that_both_have(api, client, gallery, embedded):
    ok(api.load(gallery, as_export(subject_lines("copy", embedded[1, 0], embedded[2, 0]))))
    assert ok(client.post("/subjects/one/merge", json={"source": "copy"}))["templates"] == 3
    assert api.size(gallery) == (2, 4)
    assert ok(api.client.get("/check"))["ok"]


def test_a_subject_cannot_be_merged_into_itself(api, client, gallery):
    response = client.post("/subjects/one/merge", json={"source": "one"})
    assert_problem(response, 422, "invalid_field", "another subject")
    assert api.size(gallery) == (2, 3)


def test_a_deleted_subject_is_not_found_and_its_id_starts_afresh(api, client, gallery):
    old = ok(client.get("/subjects/one"))
    assert client.delete("/subjects/one").status_code == 204
    assert api.size(gallery) == (1, 1)
    again = ok(send(client, "/enroll", walk(1), subject_id="one"))
    assert (again["duplicate"], again["warnings"]) == (False, [])
    new = ok(client.get("/subjects/one"))
    assert (new["name"], new["metadata"], new["templates"]) == (None, {}, 1)
    assert new["subject_ref"] != old["subject_ref"]


def test_templates_are_paged_and_name_their_model(client, small):
    first, second = pages(client, "/subjects/one/templates", "templates", limit=1)
    assert [t["template_id"] for t in first + second] == template_ids(client, "one")
    assert first[0]["models"] == [small.manifest.model_id]


def test_a_template_is_deleted_only_through_its_own_subject_who_stays(api, client, gallery):
    [template] = template_ids(client, "two")
    assert_problem(client.delete(f"/subjects/one/templates/{template}"), 404, "template_not_found")
    assert_problem(client.delete("/subjects/two/templates/1"), 422, "invalid_field", "template_id")
    assert client.delete(f"/subjects/two/templates/{template}").status_code == 204
    assert api.size(gallery) == (2, 2)
    assert [c["subject_id"] for c in ok(send(client, "/identify", walk(2)))["candidates"]] == [
        "one"
    ]


def test_the_same_walk_twice_makes_one_template_but_may_rename(api, client, gallery):
    again = ok(send(client, "/enroll", walk(1), subject_id="one", name="Renamed"))
    assert (again["duplicate"], again["template_id"]) == (True, template_ids(client, "one")[0])
    assert again["warnings"] == [] and api.size(gallery) == (2, 3)
    assert listed(client, search="renamed") == ["one"]


def test_a_walk_under_the_wrong_id_is_stored_with_both_warnings(api, client, gallery):
    first, again = (ok(send(client, "/enroll", walk(1), subject_id="two")) for _ in range(2))
    assert first["warnings"] == ["matches_other_subject", "unlike_own_subject"]
    assert first["other_subject"]["subject_id"] == "one"
    assert (again["warnings"], again["duplicate"]) == (first["warnings"], True)
    assert api.size(gallery) == (2, 4)


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("subject_id", "walker", "warnings"),
    [
        ("new", 2, ["matches_other_subject"]),
        ("two", STRANGER, ["unlike_own_subject"]),
        ("two", 2, []),
    ],
)
def test_each_warning_has_its_own_cause(client, subject_id, walker, warnings):
    answer = ok(send(client, "/enroll", walk(walker, 1), subject_id=subject_id))
    assert answer["warnings"] == warnings
    assert bool(answer["other_subject"]) == ("matches_other_subject" in warnings)
