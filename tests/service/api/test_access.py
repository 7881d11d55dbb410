import hashlib
import uuid

import pytest

from gaitid.bench.inputs import as_zip
from tests.served import assert_problem, ok, send, walk

ROLES = ["monitor", "identify", "enroll", "admin"]
OPEN = {"GET /healthz", "GET /readyz"}
# The least role of each route, in an order in which all succeed on one gallery.
NEEDS = {
    "GET /me": "monitor",
    "GET /status": "monitor",
    "GET /metrics": "monitor",
    "GET /galleries": "identify",
    "GET /galleries/{gallery}": "identify",
    "POST /identify": "identify",
    "POST /verify": "identify",
    "POST /compare": "identify",
    "POST /inspect": "identify",
    "POST /enroll": "enroll",
    "POST /enroll/bulk": "enroll",
    "GET /subjects": "enroll",
    "GET /subjects/{subject_id}": "enroll",
    "PATCH /subjects/{subject_id}": "enroll",
    "GET /subjects/{subject_id}/templates": "enroll",
    "GET /subjects/{subject_id}/templates/{template_id}/picture": "admin",
    "POST /galleries/{gallery}/import": "admin",
    "GET /galleries/{gallery}/export": "admin",
    "DELETE /subjects/{subject_id}/templates/{template_id}": "admin",
    "POST /subjects/{subject_id}/merge": "admin",
    "DELETE /subjects/{subject_id}": "admin",
    "DELETE /galleries/{gallery}": "admin",
    "POST /galleries": "admin",
    "GET /audit": "admin",
    "GET /keys": "admin",
    "POST /keys": "admin",
    "DELETE /keys/{key_id}": "admin",
    "GET /check": "admin",
    "GET /models": "admin",
    "DELETE /models/{model}": "admin",
}
WHOLE_SERVICE = {
    r for r in NEEDS if r.split("/")[1] in ("status", "metrics", "keys", "check", "models")
}
# These name no gallery, and touch none but the key's own.
WITHOUT_GALLERY = {"GET /me", "GET /galleries", "POST /compare", "POST /inspect"}


@pytest.fixture
def routes(api):
    """From the service itself, so that a new one cannot be missed."""
    paths = ok(api.client.get("/openapi.json"))["paths"]
    found = {f"{m.upper()} {path}": rules for path in paths for m, rules in paths[path].items()}
    return {route: rules for route, rules in found.items() if route not in OPEN}


@pytest.fixture
def ask(api, client, gallery, routes, two_walkers):
    """Sends a route a request about the test's gallery that only its key can make fail."""
    values = {
        "gallery": gallery,
        "subject_id": "one",
        "template_id": ok(client.get("/subjects/one/templates"))["templates"][0]["template_id"],
        "key_id": api.new_key("monitor")["key_id"],
        "model": "retired",
    }
    probe = {"files": {"sequence": walk()}}
    bodies = {
        "POST /identify": probe,
        "POST /inspect": probe,
        "POST /verify": probe | {"data": {"subject_id": "one"}},
        "POST /enroll": probe | {"data": {"subject_id": "one"}},
        "POST /compare": {"files": {"sequence": walk(), "other": walk()}},
        "POST /enroll/bulk": {
            "files": {"sequence": as_zip({"one/a.npy": walk(1), "two/a.npy": walk(2)})}
        },
        "PATCH /subjects/{subject_id}": {"json": {"name": "Renamed"}},
        "POST /subjects/{subject_id}/merge": {"json": {"source": "two"}},
        "POST /galleries": {"json": {"name": gallery}},
        "POST /galleries/{gallery}/import": {"content": two_walkers},
        "POST /keys": {"json": {"role": "admin"}},
    }

    def ask(route, key):
        method, path = route.split()
        names = [p["name"] for p in routes[route]["parameters"] if p["in"] == "query"]
        query = {"gallery": gallery} if "gallery" in names else {}
        request = api.client.build_request(
            method, path.format(**values), params=query, **bodies.get(route, {})
        )
        del request.headers["Authorization"]
        if key:
            request.headers["Authorization"] = f"Bearer {key}"
        return api.client.send(request)

    return ask


@pytest.fixture
def unchanged(api, ask):
    tables = ("galleries", "subjects", "templates")
    before = api.dump(*tables)
    yield
    assert api.dump(*tables) == before


def test_every_route_states_the_role_that_it_needs(routes):
    assert {route: rules.get("x-role") for route, rules in routes.items()} == NEEDS


def test_every_route_refuses_a_missing_unknown_or_revoked_key(api, routes, ask, unchanged):
    revoked = api.new_key("admin")
    ok(ask("GET /keys", revoked["key"]))
    ok(api.client.delete(f"/keys/{revoked['key_id']}"))
    for route in routes:
        assert_problem(ask(route, None), 401, "missing_key")
        assert_problem(ask(route, "gaitid_unknown"), 401, "invalid_key")
        assert_problem(ask(route, revoked["key"]), 401, "invalid_key")


def test_every_route_refuses_each_lesser_role(api, routes, ask, unchanged):
    keys = [api.new_key(role)["key"] for role in ROLES]
    for route in routes:
        for key in keys[: ROLES.index(NEEDS[route])]:
            assert_problem(ask(route, key), 403, "wrong_role", NEEDS[route])


def test_every_route_refuses_the_key_of_another_gallery(api, gallery, routes, ask, unchanged):
    key = api.new_key("admin", gallery=f"{gallery}-other")["key"]
    for route in routes.keys() - WITHOUT_GALLERY:
        assert_problem(ask(route, key), 403, "wrong_gallery")
    assert ok(ask("GET /galleries", key)) == {"galleries": []}
    with api.connect(key) as other:
        for route in ("/enroll", "/verify"):
            in_the_form = send(other, route, walk(), subject_id="one", gallery=gallery)
            assert_problem(in_the_form, 403, "wrong_gallery")
        assert_problem(other.get("/subjects?gallery=default"), 403, "wrong_gallery")


def test_every_route_serves_the_least_key_that_it_should(api, gallery, ask):
    free = {role: api.new_key(role)["key"] for role in ROLES}
    tied = {role: api.new_key(role, gallery=gallery)["key"] for role in ROLES}
    for route, role in NEEDS.items():
        response = ask(route, (free if route in WHOLE_SERVICE else tied)[role])
        assert response.is_success, (route, response.text)


def test_a_tied_key_means_its_own_gallery_and_sees_no_other(api, client, gallery):
    with api.connect(api.new_key("enroll", gallery=gallery)["key"]) as tied:
        assert [found["name"] for found in ok(tied.get("/galleries"))["galleries"]] == [gallery]
        assert ok(tied.get("/subjects")) == ok(client.get("/subjects"))
        assert ok(send(tied, "/enroll", walk(), subject_id="one"))["duplicate"]


def test_a_key_learns_what_it_is_but_not_its_secret(api, gallery):
    new = api.new_key("monitor", name="wall", gallery=gallery)
    with api.connect(new.pop("key")) as own:
        assert ok(own.get("/me")) == new


def test_a_key_is_shown_once_and_only_its_hash_is_stored(api, gallery):
    fields = {"name": "door é", "gallery": gallery, "rate_limit": 50}
    new = api.new_key("identify", **fields)
    secret = new.pop("key")
    assert fields.items() <= new.items() and new in ok(api.client.get("/keys"))["keys"]
    stored, digest = api.dump(), hashlib.sha256(secret.encode()).hexdigest()
    assert secret not in stored and digest in stored
    with api.connect(digest) as thief:
        assert_problem(thief.get("/galleries"), 401, "invalid_key")


def test_a_revoked_key_stays_listed_with_the_time_of_its_first_revocation(api):
    key_id = api.new_key("monitor")["key_id"]

    def revoke():
        assert api.client.delete(f"/keys/{key_id}").status_code == 204
        return [
            k["revoked_at"] for k in ok(api.client.get("/keys"))["keys"] if k["key_id"] == key_id
        ]

    assert revoke() == revoke() != [None]
    assert_problem(api.client.delete(f"/keys/{uuid.uuid4()}"), 404, "key_not_found")


def test_a_bad_request_for_a_key_is_named_and_makes_none(api):
    before = ok(api.client.get("/keys"))
    bad = {"role": "root", "galery": "a", "gallery": "", "rate_limit": 0, "name": "\0"}
    for name, value in bad.items():
        response = api.client.post("/keys", json={"role": "admin", name: value})
        assert_problem(response, 422, "invalid_field", repr(name))
    assert ok(api.client.get("/keys")) == before


def test_a_key_past_its_rate_limit_is_told_when_to_return_and_holds_up_no_other(api):
    for _ in range(2):
        with api.connect(api.new_key("identify", rate_limit=2)["key"]) as limited:
            first, second, third = (limited.get("/galleries") for _ in range(3))
            assert first.status_code == second.status_code == 200
            assert_problem(third, 429, "rate_limited", "2 requests a minute")
            assert 1 <= int(third.headers["retry-after"]) <= 30
            assert limited.get("/healthz").status_code == 200
