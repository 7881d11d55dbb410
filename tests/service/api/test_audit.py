import json
from contextlib import contextmanager
from typing import get_args

from gaitid.bench.inputs import as_zip
from gaitid.storage.ledger import Action
from tests.served import as_export, assert_problem, ok, pages, send, subject_lines, walk


def actions(entries):
    return [entry["action"] for entry in entries]


@contextmanager
def failing_audit(api, gallery):
    """The database fails at each of this gallery's audit entries, and at nothing else."""
    trigger = (
        f"TRIGGER failing BEFORE INSERT ON audit FOR EACH ROW WHEN (NEW.gallery = '{gallery}')"
    )
    if api.database_url.startswith("sqlite"):
        overflow = "SELECT abs(-9223372036854775807 - 1)"
        create, drop = [f"CREATE {trigger} BEGIN {overflow}; END"], "DROP TRIGGER failing"
    else:
        full = "BEGIN RAISE disk_full; END"
        create = [
            f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS '{full}'",
            f"CREATE {trigger} EXECUTE FUNCTION fail()",
        ]
        drop = "DROP FUNCTION fail CASCADE"
    with api.sql() as connection:
        for statement in create:
            connection.exec_driver_sql(statement)
    try:
        yield
    finally:
        with api.sql() as connection:
            connection.exec_driver_sql(drop)


def test_every_action_is_recorded_with_its_key_request_gallery_and_subject(
    api, client, gallery, two_walkers
):
    key, spare = api.new_key("admin"), api.new_key("monitor")["key_id"]
    one = ok(client.get("/subjects/one"))["subject_ref"]
    template = ok(client.get("/subjects/one/templates"))["templates"][1]["template_id"]
    tree, place = as_zip({"a/1.npy": b"broken", "b/1.npy": b"broken"}), f"/galleries/{gallery}"
    with api.connect(key["key"]) as free, api.connect(key["key"], gallery=gallery) as named:
        of_a_subject = {
            "enroll": send(named, "/enroll", walk(), subject_id="one"),
            "identify": send(named, "/identify", walk()),
            "verify": send(named, "/verify", walk(2), subject_id="one"),
            "read_subject": named.get("/subjects/one"),
            "update_subject": named.patch("/subjects/one", json={"name": "Renamed"}),
            "delete_template": named.delete(f"/subjects/one/templates/{template}"),
            "merge_subjects": named.post("/subjects/one/merge", json={"source": "two"}),
            "delete_subject": named.delete("/subjects/one"),
        }
        of_a_gallery = {
            "bulk_enroll": send(named, "/enroll/bulk", tree),
            "list_subjects": named.get("/subjects"),
            "export": free.get(f"{place}/export"),
            "delete_gallery": free.delete(place),
            "create_gallery": free.post("/galleries", json={"name": gallery}),
            "import": free.post(f"{place}/import", content=two_walkers),
            "read_audit": named.get("/audit"),
        }
        of_the_service = {
            "compare": free.post("/compare", files={"sequence": walk(), "other": walk()}),
            "create_key": free.post("/keys", json={"role": "monitor"}),
            "revoke_key": free.delete(f"/keys/{spare}"),
            "prune_model": free.delete("/models/retired"),
        }
    groups = [
        (of_a_subject, gallery, one),
        (of_a_gallery, gallery, None),
        (of_the_service, None, None),
    ]
    entries = api.audit(key_id=key["key_id"])
    assert [(e["action"], e["request_id"], e["gallery"], e["subject_ref"]) for e in entries] == [
        (action, response.headers["x-request-id"], *about)
        for responses, *about in groups
        for action, response in responses.items()
    ]
    assert set(actions(entries)) == set(get_args(Action))
    details = {entry["action"]: entry["details"] for entry in entries}
    assert details["identify"] == details["compare"] == {"decision": "match"}
    assert details["verify"] == {"decision": "no_match"}


def test_each_filter_narrows_the_entries(api, client, gallery):
    read = client.get("/subjects/one")
    ok(client.patch("/subjects/two", json={}))
    ok(client.get("/subjects"))
    updated = api.audit(gallery=gallery)[2]["created_at"]

    def found(**filters):
        return [a for a in actions(api.audit(gallery=gallery, **filters)) if a != "read_audit"]

    assert found() == ["import", "read_subject", "update_subject", "list_subjects"]
    assert found(action="import") == ["import"]
    assert found(subject_id="two") == ["update_subject"]
    assert found(subject_ref=read.json()["subject_ref"]) == ["read_subject"]
    assert found(request_id=read.headers["x-request-id"]) == ["read_subject"]
    assert found(key_id="nobody") == found(subject_id="two", action="import") == []
    assert found(since=updated) == ["update_subject", "list_subjects"]
    assert found(until=updated) == ["import", "read_subject"]
    assert found(since=updated.replace("Z", "+01:00")) == found()
    assert found(since=updated.replace("Z", "-01:00")) == []


def test_a_bad_filter_is_named(api):
    bad = {"action": "dance", "since": "today", "until": "2027-01-01T00:00", "subject_ref": "1"}
    for name, value in bad.items():
        response = api.client.get("/audit", params={name: value})
        assert_problem(response, 422, "invalid_field", repr(name))


def test_cursors_go_back_in_time_although_reading_adds_entries(client):
    requests = [client.get("/subjects").headers["x-request-id"] for _ in range(4)]
    found = pages(client, "/audit", "entries", limit=2)
    assert list(map(len, found)) == [2, 2, 1]
    assert [entry["request_id"] for entry in found[0] + found[1]] == requests[::-1]


def test_a_tied_key_reads_only_its_own_gallerys_entries(api, client, gallery, two_walkers):
    ok(api.load(f"{gallery}-other", two_walkers))
    other = ok(api.client.get("/subjects/one", params={"gallery": f"{gallery}-other"}))
    with api.connect(api.new_key("admin", gallery=gallery)["key"]) as tied:
        assert {entry["gallery"] for entry in ok(tied.get("/audit"))["entries"]} == {gallery}
        for query in ({"subject_ref": other["subject_ref"]}, {"subject_id": "one"}):
            assert ok(tied.get("/audit", params=query))["entries"] == []


def test_the_entries_of_an_erased_subject_stay_but_name_nobody(api, client, gallery, embedded):
    subject_id, name = f"id-{gallery[::-1]}", f"name-{gallery[::-1]}"
    ok(api.load(gallery, as_export(subject_lines(subject_id, embedded[1, 0]))))
    ok(send(client, "/enroll", walk(), {"Idempotency-Key": name}, subject_id=subject_id, name=name))
    subject = ok(client.patch(f"/subjects/{subject_id}", json={"metadata": {name: name}}))
    ok(client.get("/subjects", params={"gallery": gallery, "search": name}))
    assert {e["subject_id"] for e in api.audit(subject_ref=subject["subject_ref"])} == {subject_id}

    ok(client.delete(f"/subjects/{subject_id}"))
    assert api.audit(subject_id=subject_id) == []
    assert gallery[::-1] not in json.dumps(api.audit(gallery=gallery)) + api.dump()
    ok(api.load(gallery, as_export(subject_lines(subject_id))))
    entries = api.audit(subject_ref=subject["subject_ref"])
    assert actions(entries) == ["enroll", "update_subject", "delete_subject"]
    assert {entry["subject_id"] for entry in entries} == {None}


def test_a_request_that_cannot_be_audited_fails_and_has_no_effect(api, client, gallery):
    before = api.export(gallery)
    template = ok(client.get("/subjects/one/templates"))["templates"][0]["template_id"]
    with failing_audit(api, gallery):
        for response in (
            send(client, "/identify", walk()),
            send(client, "/enroll", walk(), subject_id="one", name="Renamed"),
            send(client, "/enroll/bulk", as_zip({"one/a.npy": walk()}), root="."),
            client.get("/subjects"),
            client.get("/subjects/one"),
            client.get("/subjects/one/templates"),
            client.get(f"/subjects/one/templates/{template}/picture"),
            client.patch("/subjects/one", json={"name": "Renamed"}),
            client.post("/subjects/one/merge", json={"source": "two"}),
            client.delete("/subjects/one"),
            client.get("/audit"),
            api.client.get(f"/galleries/{gallery}/export"),
            api.client.delete(f"/galleries/{gallery}"),
            api.load(gallery, as_export(subject_lines("new"))),
            api.client.post("/keys", json={"role": "admin", "gallery": gallery}),
        ):
            assert_problem(response, 503, "database_unavailable")
    assert api.export(gallery) == before
    assert gallery not in api.dump("api_keys")
