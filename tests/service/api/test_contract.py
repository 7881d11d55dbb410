import json
import sqlite3
from contextlib import closing

import httpx
import numpy as np
import pytest

from benchmarks.forms import encode, pngs
from benchmarks.harness import as_npy
from gaitid.api import models
from gaitid.bench.inputs import as_zip
from gaitid.demo import STRANGER
from tests import walks
from tests.walks import upload


def assert_problem(response, status, code, cause=""):
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code)
    assert cause in problem["detail"] and problem["title"]


def stored_rows(server):
    with closing(sqlite3.connect(server.log.parent / "data/gaitid.db")) as connection:
        return [line for line in connection.iterdump() if "audit" not in line]


def test_an_enrolled_walker_matches_and_a_stranger_is_unknown(server, gallery, small):
    first = server.post("/enroll", upload(1), subject_id="one", gallery=gallery)
    assert first.status_code == 201 and first.json()["model"] == small.manifest.model_id
    server.enroll("two", upload(2), gallery=gallery)

    answer = server.identify(upload(1, take=1), gallery=gallery)
    assert (answer["decision"], answer["subject_id"]) == ("match", "one")
    best, second = answer["candidates"]
    assert best["template_id"] == first.json()["template_id"]
    assert best["distance"] < answer["threshold"] < second["distance"]

    stranger = server.identify(upload(STRANGER), gallery=gallery, top_k=1)
    assert (stranger["decision"], stranger["subject_id"]) == ("unknown", None)
    assert len(stranger["candidates"]) == 1


def test_the_empty_default_gallery_gives_unknown_whatever_the_others_hold(server, gallery):
    server.enroll("one", upload(), gallery=gallery)
    answer = server.identify(upload())
    assert (answer["decision"], answer["subject_id"], answer["candidates"]) == ("unknown", None, [])


def test_a_gallery_that_does_not_exist_is_an_error(server):
    assert_problem(server.post("/identify", upload(), gallery="typo"), 404, "gallery_not_found")


def test_every_way_to_send_a_walk_gives_the_same_embedding(server, gallery):
    frames, query = pngs(walks.raw()), {"gallery": gallery}
    server.client.post("/enroll", params=query | {"subject_id": "é"}, content=as_zip(frames))
    parts = [("sequence", item) for item in reversed(frames.items())]
    answers = [
        server.client.post("/identify", data=query, files=parts).json(),
        server.client.post("/identify", params=query, content=iter([upload()])).json(),
        server.identify(as_npy(walks.raw().repeat(2, axis=0)), fps=50, **query),
    ]
    for answer in answers:
        assert answer["subject_id"] == "é" and answer["candidates"][0]["distance"] < 0.01


def test_a_form_may_hold_more_than_1000_frames(server):
    blank = encode(np.zeros((8, 8), np.uint8))
    frames = pngs(walks.raw()) | {f"{number}.png": blank for number in range(1000, 2100)}
    answer = server.client.post("/identify", files=[("sequence", item) for item in frames.items()])
    assert answer.json()["quality"]["frames_dropped"] == {"blank": 1100}


def test_text_stays_text_and_is_replaced_only_when_given(server, gallery):
    subject, metadata = "'; DROP TABLE subjects; --é 步", {"a": ["\0", None, 1.5]}
    server.enroll(subject, upload(), gallery=gallery, name="old", metadata=json.dumps(metadata))
    server.enroll(subject, upload(take=1), gallery=gallery, name="<b>%s</b>", metadata="")
    [found] = server.identify(upload(), gallery=gallery)["candidates"]
    assert (found["subject_id"], found["name"], found["metadata"]) == (
        subject,
        "<b>%s</b>",
        metadata,
    )


@pytest.mark.parametrize(
    ("route", "fields", "cause"),
    [
        ("/enroll", {}, "'subject_id' is missing"),
        ("/enroll", {"subject_id": " "}, "blank"),
        ("/enroll", {"subject_id": "a\0"}, "control characters"),
        ("/enroll", {"subject_id": "a/b"}, "path"),
        ("/enroll", {"subject_id": "a" * 257}, "256"),
        ("/enroll", {"subject_id": b"\xe9"}, "UTF-8"),
        ("/enroll", {"subject_id": ["a", "b"]}, "twice"),
        ("/enroll", {"subject_id": "a", "galery": "b"}, "'galery' is unknown"),
        ("/enroll", {"subject_id": "a", "metadata": "{"}, "'metadata'"),
        ("/enroll", {"subject_id": "a", "metadata": "[1]"}, "'metadata'"),
        ("/enroll", {"subject_id": "a", "metadata": '{"a": NaN}'}, "'metadata'"),
        ("/enroll", {"subject_id": "a", "metadata": '{"a": "\\ud800"}'}, "'metadata'"),
        ("/enroll", {"subject_id": "a", "metadata": " " * 20_000}, "over 16384 bytes"),
        ("/enroll", {"subject_id": "a", "fps": "nan"}, "'fps'"),
        ("/identify", {"top_k": 0}, "'top_k'"),
    ],
)
def test_a_bad_field_is_named(server, route, fields, cause):
    assert_problem(server.post(route, upload(), **fields), 422, "invalid_field", cause)


def test_bad_uploads_and_probes_store_nothing(server, gallery):
    before, fields = stored_rows(server), {"subject_id": "a", "gallery": gallery}
    assert_problem(server.post("/enroll", b"hello", **fields), 415, "unsupported_format")
    assert_problem(server.post("/enroll", upload(frames=5), **fields), 422, "too_few_frames")
    assert_problem(server.client.post("/enroll", params=fields), 422, "missing_sequence")
    assert_problem(server.client.post("/enroll", data=fields), 422, "invalid_field", "multipart")
    request = server.client.build_request(
        "POST", "/enroll", data=fields, files={"sequence": upload()}
    )
    headers = {"content-type": request.headers["content-type"]}
    cut = server.client.post("/enroll", content=request.read()[:-60], headers=headers)
    assert_problem(cut, 400, "malformed_form")
    server.identify(upload())
    server.post("/inspect", upload()).raise_for_status()
    assert stored_rows(server) == before


@pytest.mark.parametrize("route", ["/enroll", "/identify", "/inspect"])
@pytest.mark.parametrize(
    ("header", "code"),
    [(b"", "missing_key"), (b"Bearer", "missing_key"), (b"Bearer wr\xf6ng", "invalid_key")],
)
def test_a_key_is_required(server, route, header, code):
    response = server.client.post(route, content=upload(), headers={b"Authorization": header})
    assert_problem(response, 401, code)
    assert response.headers["www-authenticate"] == "Bearer"


def test_health_readiness_and_docs_are_open(server, small):
    with httpx.Client(base_url=server.client.base_url, trust_env=False) as anybody:
        assert anybody.get("/healthz").json() == {"status": "ok"}
        ready = anybody.get("/readyz").json()
        assert ready["model"] == small.manifest.model_id and ready["device"] in ("cpu", "cuda")
        assert anybody.get("/docs").status_code == 200


def test_unknown_routes_and_methods_are_problems_too(server):
    assert_problem(server.client.get("/nowhere"), 404, "not_found")
    assert_problem(server.client.get("/enroll"), 405, "method_not_allowed")


def test_openapi_describes_the_forms_and_its_examples_are_valid(server):
    spec = server.client.get("/openapi.json").json()
    enroll = spec["paths"]["/enroll"]["post"]
    form = enroll["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["subject_id", "sequence"] and enroll["security"]
    for name in ("Enrolment", "Identification", "Inspection", "Readiness"):
        [example] = spec["components"]["schemas"][name]["examples"]
        answer = getattr(models, name).model_validate(example)
        assert answer.model_dump(mode="json", exclude_none=True) == example


def test_the_log_holds_neither_the_key_nor_names(server, gallery):
    query = {"subject_id": "private-id", "name": "private-name", "gallery": gallery}
    server.client.post("/enroll", params=query, content=upload()).raise_for_status()
    log = server.log.read_text()
    assert "POST /enroll 201" in log and "private-" not in log
    assert server.client.headers["authorization"].split()[1] not in log
