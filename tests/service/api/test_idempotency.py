import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from gaitid.bench.inputs import as_zip
from tests.served import as_export, assert_problem, ok, send, subject_lines, walk

TREE = as_zip({"one/a.npy": walk(1), "two/a.npy": walk(2), "two/b.npy": b"broken"})


@pytest.fixture
def once():
    return {"Idempotency-Key": uuid.uuid4().hex}


@pytest.fixture
def writes(api, client, gallery, embedded):
    """For each route that writes, a path and the rest of a request that succeeds."""
    query, new = {"params": {"gallery": gallery}}, f"{gallery}-new"
    template = ok(client.get("/subjects/two/templates"))["templates"][0]["template_id"]
    export = as_export(subject_lines("new", embedded[1, 0]))
    return {
        "POST /enroll": (
            "/enroll",
            query | {"data": {"subject_id": "one", "name": "x"}, "files": {"sequence": walk()}},
        ),
        "POST /enroll/bulk": ("/enroll/bulk", query | {"files": {"sequence": TREE}}),
        "PATCH /subjects/{subject_id}": ("/subjects/one", query | {"json": {"name": "Renamed"}}),
        "DELETE /subjects/{subject_id}/templates/{template_id}": (
            f"/subjects/two/templates/{template}",
            query,
        ),
        "POST /subjects/{subject_id}/merge": (
            "/subjects/one/merge",
            query | {"json": {"source": "two"}},
        ),
        "DELETE /subjects/{subject_id}": ("/subjects/one", query),
        "POST /galleries": ("/galleries", {"json": {"name": new}}),
        "POST /galleries/{gallery}/import": (f"/galleries/{new}/import", {"content": export}),
        "DELETE /galleries/{gallery}": (f"/galleries/{gallery}", {}),
        "POST /keys": ("/keys", {"json": {"role": "monitor"}}),
        "DELETE /keys/{key_id}": (f"/keys/{api.new_key('monitor')['key_id']}", {}),
        "DELETE /models/{model}": ("/models/retired", {}),
    }


def test_every_route_that_changes_something_takes_the_header(api, writes):
    paths = ok(api.client.get("/openapi.json"))["paths"]
    routes = {f"{m.upper()} {path}": rules for path in paths for m, rules in paths[path].items()}
    searches = {"POST /identify", "POST /verify", "POST /compare", "POST /inspect"}
    assert {route for route in routes if not route.startswith("GET")} - searches == set(writes)
    for route in writes:
        assert "Idempotency-Key" in [parameter["name"] for parameter in routes[route]["parameters"]]


def test_every_write_sent_again_gets_the_same_answer_and_writes_nothing(api, writes):
    for route, (path, request) in writes.items():
        request |= {"method": route.split()[0], "headers": {"Idempotency-Key": uuid.uuid4().hex}}
        first = api.client.request(url=path, **request)
        stored = api.dump("audit", "changes", "api_keys", "subjects")
        again = api.client.request(url=path, **request)
        wanted = ok(first) | {"key": None} if route == "POST /keys" else ok(first)
        assert (again.status_code, ok(again)) == (first.status_code, wanted), route
        assert api.dump("audit", "changes", "api_keys", "subjects") == stored, route


def test_every_write_refuses_a_key_that_came_with_another_request(api, client, writes, once):
    ok(client.patch("/subjects/one", json={"name": "Other"}, headers=once))
    stored = api.dump("audit", "changes", "api_keys", "subjects")
    for route, (path, request) in writes.items():
        response = api.client.request(route.split()[0], path, headers=once, **request)
        assert_problem(response, 422, "idempotency_key_reused")
    assert api.dump("audit", "changes", "api_keys", "subjects") == stored


def test_another_walk_field_or_gallery_is_another_request(api, client, gallery, once):
    ok(send(client, "/enroll", walk(1), once, subject_id="one"))
    for response in (
        send(client, "/enroll", walk(1, 1), once, subject_id="one"),
        send(client, "/enroll", walk(1), once, subject_id="one", name="Renamed"),
    ):
        assert_problem(response, 422, "idempotency_key_reused")
    deleting = {"Idempotency-Key": f"delete {gallery}"}
    ok(client.delete("/subjects/one", headers=deleting))
    elsewhere = api.client.delete("/subjects/one", headers=deleting)
    assert_problem(elsewhere, 422, "idempotency_key_reused")


def test_each_api_key_has_its_own_idempotency_keys(api, client, gallery, once):
    ok(client.patch("/subjects/one", json={"name": "Mine"}, headers=once))
    with api.connect(api.new_key("enroll")["key"], gallery=gallery) as other:
        answer = ok(other.patch("/subjects/one", json={"name": "Theirs"}, headers=once))
    assert answer["name"] == "Theirs"


def test_a_refused_request_does_not_use_up_its_key(client, once):
    assert_problem(client.delete("/subjects/nobody", headers=once), 404, "subject_not_found")
    assert client.delete("/subjects/one", headers=once).status_code == 204


def test_a_key_is_bounded_and_is_not_stored_as_it_is(api, client, once):
    long = client.delete("/subjects/one", headers={"Idempotency-Key": "k" * 256})
    assert_problem(long, 422, "invalid_field", "Idempotency-Key")
    ok(client.delete("/subjects/one", headers=once))
    assert once["Idempotency-Key"] not in api.dump("replays", "audit")


def test_repeats_at_the_same_moment_have_one_effect(api, client, gallery, once):
    def at_once(request):
        with ThreadPoolExecutor(6) as pool:
            return list(pool.map(lambda _: ok(request()), range(6)))

    merged = at_once(
        lambda: client.post("/subjects/one/merge", json={"source": "two"}, headers=once)
    )
    assert merged == [ok(client.get("/subjects/one"))] * 6
    assert len(api.audit(gallery=gallery, action="merge_subjects")) == 1

    request = {"json": {"role": "monitor"}, "headers": {"Idempotency-Key": gallery}}
    keys = at_once(lambda: api.client.post("/keys", **request))
    assert len({key["key_id"] for key in keys}) == len([key for key in keys if key["key"]]) == 1


def test_one_walk_enrolled_twice_at_the_same_moment_makes_one_template(api, gallery):
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: api.enroll("one", walk(), gallery=gallery), range(2))
    assert one["template_id"] == other["template_id"] and one["duplicate"] != other["duplicate"]
    assert api.size(gallery) == (1, 1)


def test_no_repeat_brings_back_an_erased_subject(api, client, gallery, two_walkers):
    def write():
        first, second, third = ({"Idempotency-Key": f"{gallery} {n}"} for n in range(3))
        ok(send(client, "/enroll", walk(1), first, subject_id="one"))
        ok(send(client, "/enroll/bulk", TREE, second))
        ok(api.load(gallery, two_walkers, headers=third))

    write()
    ok(client.delete("/subjects/one"))
    write()
    assert api.size(gallery) == (1, 1)


def test_a_late_repeat_does_not_undo_what_came_after(api, client, gallery, two_walkers, once):
    renaming = {"json": {"name": "Early"}, "headers": {"Idempotency-Key": gallery}}
    ok(client.patch("/subjects/two", **renaming))
    ok(client.delete("/subjects/one", headers=once))
    ok(client.patch("/subjects/two", json={"name": "Late"}))
    ok(api.load(gallery, two_walkers))
    ok(client.patch("/subjects/two", **renaming))
    ok(client.delete("/subjects/one", headers=once))
    assert ok(client.get("/subjects/two"))["name"] == "Late" and api.size(gallery) == (2, 3)
