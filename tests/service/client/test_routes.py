"""The client against the service's own description of itself."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from starlette.routing import compile_path

from gaitid import Client
from gaitid.bench.inputs import as_zip
from gaitid.client import Refused, answers
from tests.served import walk

ODD_IDS = ["a?b=c", "a#b", "100%", "%2e%2e", "%41", " a b ", "é 歩", "...", "a+b&c", "a\\b", "{x}"]


@pytest.fixture(scope="module")
def document(server):
    return server.client.get("/openapi.json").json()


def use_everything(client, gallery, folder):
    """With every argument, so that each field of each route is sent."""
    here, copy, start = {"gallery": gallery}, f"{gallery}-copy", datetime.now(UTC)
    assert client.create_gallery(gallery).templates == 0
    first = client.enroll("one", walk(1), name="First", metadata={"é": 1}, fps=25, **here)
    tree = as_zip({"top/two/a.npy": walk(2), "top/two/b.npy": walk(2, 1), "top/three/a.npy": b"?"})
    bulk = client.enroll_bulk(tree, root="top", fps=25, **here)
    assert (bulk.enrolled, bulk.failed) == (2, 1)
    assert bulk.results[0].problem.code == "unsupported_format"

    found = client.identify(walk(1), top_k=1, fps=25, **here)
    [candidate] = found.candidates
    assert (found.subject_id, candidate.name, candidate.metadata) == ("one", "First", {"é": 1})
    assert client.verify("two", walk(1), fps=25, **here).decision == "no_match"
    assert client.compare(walk(1), walk(1), fps=25).decision == "match"
    picture = client.inspect(walk(1), fps=25).png
    assert client.template_picture("one", first.template_id, **here) == picture

    assert [s.subject_id for s in client.subjects(search="O", page_size=1, **here)] == [
        "one",
        "two",
    ]
    assert client.update_subject("one", metadata={"b": 2}, **here).name == "First"
    assert client.update_subject("one", name=None, **here).name is None
    assert client.merge_subjects("two", into="one", **here).metadata == {"b": 2}
    client.delete_template("one", first.template_id, **here)
    assert len(list(client.templates("one", page_size=1, **here))) == 2
    subject = client.subject("one", **here)

    client.export_gallery(folder / "export", embeddings=False, **here)
    assert client.import_gallery(folder / "export", gallery=copy).to_embed == 2
    assert client.gallery(copy) in client.galleries()
    client.delete_gallery(copy)

    new = client.create_key("identify", name="door", rate_limit=9, **here)
    with Client(client.url, new.key) as door:
        assert (door.me().key_id, door.me().gallery) == (new.key_id, gallery)
    client.revoke_key(new.key_id)
    assert [key.key_id for key in client.api_keys() if key.revoked_at][-1] == new.key_id

    entries = list(client.audit(subject_id="one", action="update_subject", page_size=1, **here))
    assert len(entries) == 2
    filters = {"key_id": client.me().key_id, "request_id": entries[0].request_id}
    times = {"since": start, "until": start + timedelta(hours=1)}
    assert list(client.audit(subject_ref=subject.subject_ref, **filters, **times)) == entries[:1]
    client.delete_subject("one", **here)
    assert client.gallery(gallery).subjects == 0

    assert [model.model for model in client.models()] == [found.model]
    assert client.prune_model("another").embeddings == 0
    assert client.health().status == "ok" and client.readiness().model == found.model
    assert client.status().routes["/identify"].samples and client.check().ok
    assert "gaitid_ready 1" in client.metrics()


def fields_of(operation):
    bodies = operation.get("requestBody", {}).get("content", {}).values()
    names = {p["name"] for p in operation.get("parameters", []) if p["in"] != "path"}
    return names.union(*(body["schema"].get("properties", ()) for body in bodies))


def fields_in(request):
    names = {*request.url.params, *{"Idempotency-Key"} & {*request.headers}}
    if request.headers.get_content_type() == "application/json":
        return names | json.loads(request.body).keys()
    return names | {name.decode() for name in re.findall(rb'form-data; name="(\w+)"', request.body)}


def test_the_client_uses_every_route_and_field_of_the_service(
    relay, relayed, document, gallery, tmp_path
):
    use_everything(relayed, gallery, tmp_path)
    sent = defaultdict(set)
    for request in relay.requests:
        [route] = (r for r in document["paths"] if compile_path(r)[0].match(request.url.path))
        sent[request.method, route] |= fields_in(request)
    assert sent == {
        (method.upper(), route): fields_of(operation)
        for route, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def shape(schema, enums=()):
    """A type, without what the client leaves open on purpose: a string's values and format."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return shape({"type": "string"}) if name in enums else name
    if "anyOf" in schema:
        return [shape(option, enums) for option in schema["anyOf"]]
    inner = schema.get("items") or schema.get("additionalProperties")
    return schema.get("type"), shape(inner, enums) if isinstance(inner, dict) else None


def test_the_answers_have_the_services_fields_and_types(document):
    schemas = document["components"]["schemas"]
    enums = {name for name, schema in schemas.items() if "enum" in schema}
    # Lists come as their items, and FastAPI's own errors are never sent.
    unused = {name for name in schemas if name.endswith(("List", "Page", "ValidationError"))}
    for name in schemas.keys() - enums - unused:
        ours, theirs = getattr(answers, name).model_json_schema(), schemas[name]
        assert {*ours.get("required", ())} <= {*theirs.get("required", ())}, name
        assert ours["properties"].keys() == theirs["properties"].keys(), name
        for field, schema in theirs["properties"].items():
            own = ours["properties"][field]
            assert shape(own) == shape(schema, enums), (name, field)
            assert own.get("enum") in (None, schema.get("enum")), (name, field)


def test_a_newer_services_fields_and_warnings_are_kept(relay, relayed):
    relay.script = [
        lambda body: body.replace(b'"short_sequence"', b'"new"').replace(b"{", b'{"added": 1,', 2)
    ]
    answer = relayed.inspect(walk())
    assert (answer.added, answer.quality.added, answer.quality.warnings) == (1, 1, ["new"])


def test_odd_ids_name_their_own_subjects_and_galleries(client, gallery):
    gallery += " ?#%é"
    for id in ODD_IDS:
        client.enroll(id, walk(), gallery=gallery)
    assert [client.subject(id, gallery=gallery).subject_id for id in ODD_IDS] == ODD_IDS
    client.delete_subject("%41", gallery=gallery)
    assert client.gallery(gallery).subjects == len(ODD_IDS) - 1


@pytest.mark.parametrize("id", ["", ".", "..", "a/b", "../keys", "a\n", "\udcff"])
def test_an_id_that_would_name_another_route_is_never_sent(relay, relayed, id):
    for call in (
        lambda: relayed.delete_template("one", id),
        lambda: relayed.delete_subject(id),
        lambda: relayed.delete_gallery(id),
        lambda: relayed.enroll("one", walk(), gallery=id),
    ):
        with pytest.raises(Refused, match="422 invalid_field"):
            call()
    assert not relay.requests


def test_a_text_that_is_not_utf_8_is_refused(client):
    with pytest.raises(Refused, match="'name' is invalid: it is not UTF-8"):
        client.enroll("one", walk(), name="caf\udce9")


def test_a_page_is_fetched_only_when_it_is_reached(relay, relayed, client, gallery):
    for id in "abc":
        client.enroll(id, walk(), gallery=gallery)
    subjects = relayed.subjects(gallery=gallery, page_size=2)
    assert (next(subjects).subject_id, len(relay.requests)) == ("a", 1)
    assert ([subject.subject_id for subject in subjects], len(relay.requests)) == (["b", "c"], 2)


def test_sending_a_file_imports_none_of_the_services_libraries(url, key, tmp_path):
    (tmp_path / "walk").write_bytes(walk())
    code = """
import sys, gaitid.cli
assert not {"httpx", "numpy", "sqlalchemy"} & {*sys.modules}
from gaitid import Client
print(Client(sys.argv[1], input()).inspect(sys.argv[2]).quality.frames_used)
assert not {"cv2", "fastapi", "numpy", "onnxruntime", "sqlalchemy"} & {*sys.modules}
"""
    command = [sys.executable, "-c", code, url, tmp_path / "walk"]
    assert subprocess.check_output(command, input=key, text=True) == "16\n"
