import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import takewhile

import pytest

from gaitid.demo import STRANGER
from tests.served import as_export, ok, send, subject_lines, walk

STAGES = ["key", "upload", "decode", "embed", "search", "write", "audit"]


def samples(api):
    lines = api.client.get("/metrics").raise_for_status().text.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if line.startswith("gaitid_"))
    return {name.removeprefix("gaitid_"): float(value) for name, value in pairs}


def logged(api, response):
    """A request's line, which is written after its answer is sent."""
    request_id = response.headers["x-request-id"]
    for _ in range(600):
        lines = api.log.read_text().rpartition("\n")[0].splitlines()
        for line in map(json.loads, lines):
            if line.get("request_id") == request_id and "status" in line:
                return line
        time.sleep(0.05)
    pytest.fail(f"The log has no line for request {request_id}.")


def test_stages_decisions_and_requests_are_counted(api, client):
    series = {stage: f'stage_seconds_count{{stage="{stage}"}}' for stage in STAGES} | {
        "unknown": 'decisions_total{action="identify",decision="unknown"}',
        "match": 'decisions_total{action="identify",decision="match"}',
        "201": 'request_seconds_count{method="POST",route="/enroll",status="201"}',
    }

    def counts():
        found = samples(api)
        return {name: found.get(sample, 0) for name, sample in series.items()}

    before = counts()
    ok(send(client, "/enroll", walk(), subject_id="one"))
    assert ok(send(client, "/identify", walk(STRANGER)))["decision"] == "unknown"
    added = {name: count - before[name] for name, count in counts().items()}
    assert added.pop("key") >= 2
    once = dict.fromkeys(["embed", "write", "audit", "unknown", "201"], 1)
    assert added == once | {"upload": 2, "decode": 2, "search": 2, "match": 0}


def test_the_status_has_the_model_and_the_latency_of_what_was_served(on_sqlite):
    on_sqlite.identify(walk())
    status, ready = (ok(on_sqlite.client.get(route)) for route in ("/status", "/readyz"))
    assert all(status[name] == ready[name] for name in ("device", "index_device", "model"))
    for latency in (status["routes"]["/identify"], status["stages"]["embed"]):
        assert latency["samples"] > 0 and 0 < latency["median_ms"] <= latency["p95_ms"]


def test_the_queue_shows_its_depth_and_its_room(on_sqlite):
    depths = [0]
    with ThreadPoolExecutor(3) as pool:
        # A quick device may empty the queue between two readings.
        for _ in takewhile(lambda _: not any(depths), range(50)):
            searches = [pool.submit(on_sqlite.identify, walk()) for _ in range(3)]
            while not all(search.done() for search in searches):
                depths.append(samples(on_sqlite)["queue_windows"])
    idle = samples(on_sqlite)
    assert idle["queue_windows"] == 0 < max(depths) <= idle["queue_capacity_windows"]
    assert idle["ready"] == 1


def test_a_gallerys_size_follows_its_changes(api, client, gallery):
    def size():
        found = samples(api)
        return [found[f'gallery_{n}{{gallery="{gallery}"}}'] for n in ("subjects", "templates")]

    assert size() == [2, 3]
    ok(client.delete("/subjects/one"))
    assert size() == [1, 1]
    ok(api.client.delete(f"/galleries/{gallery}"))
    assert gallery not in api.client.get("/metrics").text


def test_made_up_paths_and_methods_add_no_metrics_of_their_own(on_sqlite, gallery):
    on_sqlite.client.get(f"/{gallery}")
    on_sqlite.client.request("MADEUP", "/healthz")
    metrics = on_sqlite.client.get("/metrics").text
    assert gallery not in metrics and "MADEUP" not in metrics


def test_each_request_has_a_json_line_under_the_id_in_its_answer(api, client, gallery):
    key = api.new_key("enroll")
    with api.connect(key["key"], gallery=gallery) as own:
        served = own.get("/subjects/one", headers={"X-Request-Id": "chosen"})
        refused = own.delete("/subjects/one")
    for response, method, status in ((served, "GET", 200), (refused, "DELETE", 403)):
        line = logged(api, response)
        wanted = {"method": method, "route": "/subjects/{subject_id}", "status": status}
        assert (wanted | {"key_id": key["key_id"], "level": "info"}).items() <= line.items()
        assert datetime.fromisoformat(line["time"]).tzinfo and line["request_id"] != "chosen"
    assert logged(api, api.client.get("/nowhere"))["status"] == 404


def test_neither_the_log_nor_the_metrics_hold_a_key_an_id_or_a_name(api, gallery, embedded):
    key, once = api.new_key("admin")["key"], {"Idempotency-Key": "private-key"}
    export = as_export(subject_lines("private-id", embedded[1, 0], name="private-name"))
    ok(api.load(gallery, export))
    api.load(gallery, export[:-90])
    with api.connect(key, gallery=gallery) as own, api.connect("private-wrong-key") as wrong:
        ok(send(own, "/enroll", walk(), once, subject_id="private-id", name="private-name"))
        own.post(
            "/enroll", data={"subject_id": "private-id"}, files={"sequence": ("private-", b"x")}
        )
        own.patch("/subjects/private-id", json={"metadata": {"private-": "private-"}})
        own.get("/subjects", params={"gallery": gallery, "search": "private-name"})
        own.get("/subjects/private-id/private-path")
        own.put("/subjects/private-id")
        wrong.get("/subjects/private-id")
        logged(api, own.delete("/subjects/private-id"))
    written = api.log.read_text() + api.client.get("/metrics").text
    for secret in ("private-", key, api.client.headers["authorization"].split()[1]):
        assert secret not in written
