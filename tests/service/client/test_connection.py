"""Repeats, errors, and where the key goes."""

import pickle
import stat
import time
import traceback

import pytest

from gaitid import Client
from gaitid.client import ClientError, Refused, Unreachable, connection
from tests.relay import CUT, DROP, Reply, busy, relaying
from tests.served import walk


def idempotency_keys(relay):
    return [request.headers["Idempotency-Key"] for request in relay.requests]


def told(error):
    return "".join(traceback.format_exception(error)) + repr(error)


def test_a_write_whose_answers_are_lost_happens_once(relay, relayed, client, gallery):
    relay.script = [busy(503), DROP, busy(429), CUT, Reply(502, {})]
    assert not relayed.enroll("one", walk(), gallery=gallery).duplicate
    assert len(relay.requests) == 6 and len({*idempotency_keys(relay)}) == 1
    relay.script = [DROP]
    relayed.delete_subject("one", gallery=gallery)
    assert len({*idempotency_keys(relay)}) == 2
    assert [entry.action for entry in client.audit(gallery=gallery)] == ["delete_subject", "enroll"]


def test_the_services_rate_limit_is_waited_out(client, relay, caplog):
    with Client(relay.url, client.create_key("identify", rate_limit=60).key) as limited:
        while "rate_limited" not in caplog.text:
            start, before = time.monotonic(), len(relay.requests)
            assert limited.me().rate_limit == 60
    assert time.monotonic() - start >= 1 and len(relay.requests) == before + 2


@pytest.mark.parametrize(
    ("patience", "script", "attempts", "error"),
    [
        (60, [busy(429, seconds=61)], 1, "429 rate_limited"),
        (0, [busy(503)], 1, "503 overloaded"),
        (0.0075, [busy(503, seconds="soon")] * 9, 4, "503 overloaded"),
        (60, [DROP] * 9, 1 + connection.MAX_LOSSES, "Cannot reach"),
        (60, [Reply(500, {})], 1, "answered 500"),
        (60, [Reply(413, {})], 1, "A proxy .*body_too_large"),
        (60, [Reply(200, {}, b"<html>")], 1, "not as gaitid does"),
        (60, [Reply(200, {}, b"{}")], 1, "not as gaitid does"),
    ],
)
def test_attempts_are_bounded(relay, key, patience, script, attempts, error):
    relay.script = list(script)
    with Client(relay.url, key, patience=patience) as c, pytest.raises(ClientError, match=error):
        c.galleries()
    assert len(relay.requests) == attempts


def test_a_proxys_page_is_no_erasure_and_no_export(relay, relayed, tmp_path):
    relay.script = [Reply(200, {"Content-Type": "text/html; charset=utf-8"}, b"Sign in")] * 2
    with pytest.raises(Unreachable, match="not as gaitid does"):
        relayed.delete_subject("one")
    with pytest.raises(Unreachable, match="not as gaitid does"):
        relayed.export_gallery(tmp_path / "export")
    assert not list(tmp_path.iterdir())


def test_a_silent_service_is_not_asked_again(relay, key):
    relay.script = [lambda body: time.sleep(0.3) or b""]
    with Client(relay.url, key, timeout=0.1) as client, pytest.raises(Unreachable, match="timed"):
        client.me()
    assert len(relay.requests) == 1


def test_a_refusal_carries_the_services_words_and_is_not_repeated(relay, relayed, server):
    with pytest.raises(Refused) as raised:
        relayed.verify("nobody", walk())
    error, problem = raised.value, server.post("/verify", walk(), subject_id="nobody").json()
    assert (error.status, error.code, error.detail) == (404, problem["code"], problem["detail"])
    assert error.detail in str(error) and error.request_id in server.log.read_text()
    assert len(relay.requests) == 1 and pickle.loads(pickle.dumps(error)).code == error.code


def test_a_new_key_whose_answer_is_lost_is_revoked(relay, relayed, client, gallery):
    relay.script = [DROP]
    with pytest.raises(Unreachable, match="revoked"):
        relayed.create_key("identify", name=gallery)
    [lost] = (key for key in client.api_keys() if key.name == gallery)
    assert lost.revoked_at


def test_an_export_is_whole_or_absent_and_an_import_is_sent_again_whole(
    relay, relayed, client, gallery, tmp_path
):
    client.enroll("one", walk(), gallery=gallery)
    file, relay.script = tmp_path / "export", [CUT] * (2 + connection.MAX_LOSSES)
    with pytest.raises(Unreachable):
        relayed.export_gallery(file, gallery=gallery)
    assert not list(tmp_path.iterdir())
    relayed.export_gallery(file, gallery=gallery)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with pytest.raises(FileExistsError):
        relayed.export_gallery(file)
    relay.script = [DROP]
    assert relayed.import_gallery(file, gallery=f"{gallery}-copy").added == 1


def test_the_key_follows_no_redirect_and_is_in_no_error(relay, relayed, server, key):
    with relaying(server) as elsewhere:
        relay.script = [Reply(307, {"Location": elsewhere.url}), Reply(400, {}, key.encode())]
        relay.script += [Reply(200, {}, key.encode())] + [DROP] * 9
        for cause in ("redirect", "400", "200", "Cannot reach"):
            with pytest.raises(Unreachable, match=cause) as raised:
                relayed.me()
            assert key not in told(raised.value)
        assert not elsewhere.requests


def test_no_repr_shows_a_key(client, key):
    new = client.create_key("monitor")
    assert key not in f"{client!r} {vars(client)}" and new.key not in f"{new!r} {new}"


def test_a_bad_key_or_address_is_refused_without_being_quoted(url, key):
    with_password = url.replace("//", f"//user:{key}@")
    for given in ((url, f"{key}\nx"), (url, f"{key}é"), (key, url), (with_password, None)):
        with pytest.raises(ClientError, match="must be") as raised:
            Client(*given)
        assert key not in told(raised.value)


def test_this_machine_is_never_reached_through_a_proxy(relay, url, key, monkeypatch):
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")
    with Client(url, f"{key}\n") as client:
        assert client.me().role == "admin" and not relay.requests


def test_an_address_may_have_a_path(relay, key):
    relay.script = [Reply(200, {}, b'{"status": "ok"}')]
    with Client(f"{relay.url}/gait", key) as client:
        assert client.health().status == "ok" and relay.paths() == ["/gait/healthz"]
