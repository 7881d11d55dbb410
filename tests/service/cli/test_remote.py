"""Which service a command asks, and with which key."""

import socket
import sys
from unittest.mock import MagicMock

import pytest

from gaitid.client.addresses import is_this_machine
from tests.relay import DROP, Reply, busy
from tests.served import walk

LIST = ("subjects", "list")


def test_the_option_wins_over_the_variable_which_wins_over_the_port(gaitid, relay, url):
    assert gaitid(*LIST).status == gaitid(*LIST, "--url", url, GAITID_URL=relay.url).status == 0
    assert gaitid(*LIST, GAITID_HOST="0.0.0.0").status == 0 and not relay.requests
    assert gaitid(*LIST, GAITID_URL=relay.url).status == 0 and relay.paths() == ["/subjects"]


def test_a_key_that_was_found_stays_on_this_machine(gaitid, relay, key):
    # The relay stands in for the other host, as the proxy through which it would be reached.
    elsewhere = {"GAITID_URL": "http://gait.invalid", "http_proxy": relay.url, "no_proxy": ""}
    for command in (LIST, ("check",), ("keys", "list")):
        run = gaitid(*command, **elsewhere)
        assert run.status == 5 and "not sent to gait.invalid" in run.err and not relay.requests
    assert gaitid(*LIST, GAITID_API_KEY=key, **elsewhere).status == 0
    assert [request.url.host for request in relay.requests] == ["gait.invalid"]


def test_an_address_is_this_machines_only_if_the_route_to_it_starts_there(monkeypatch):
    probe = MagicMock()
    probe().__enter__().getsockname.return_value = ("192.0.2.1", 1)
    monkeypatch.setattr(socket, "socket", probe)
    own = ["localhost", "127.0.0.1", "::1", "192.0.2.1"]
    others = ["192.0.2.2", "127.0.0.1.invalid", "localhost.invalid"]
    assert list(filter(is_this_machine, own + others)) == own


def test_a_missing_or_weak_key_has_its_own_status(gaitid, client, tmp_path):
    weak = client.create_key("identify").key
    runs = {
        "There is no key of": gaitid(*LIST, "--data-dir", tmp_path),
        "unknown or revoked": gaitid(*LIST, GAITID_API_KEY="wrong"),
        "needs the role enroll": gaitid(*LIST, GAITID_API_KEY=weak),
    }
    for cause, run in runs.items():
        assert run.status == 5 and cause in run.err and weak not in run.err


@pytest.mark.parametrize("script", [[DROP] * 9, [busy(429, seconds=3600)], [Reply(200, {})]])
def test_a_service_that_cannot_answer_has_its_own_status(gaitid, relay, script):
    relay.script = list(script)
    assert gaitid(*LIST, "--url", relay.url)[:2] == (6, "")


def test_a_stopped_service_is_explained(gaitid, relay):
    relay.shutdown()
    relay.server_close()
    run = gaitid(*LIST, GAITID_PORT=relay.server_port)
    assert run.status == 6 and relay.url in run.err and "gaitid serve" in run.err


def test_an_error_cannot_command_the_terminal(gaitid, relay):
    body = rb'{"title": "", "status": 422, "code": "x", "detail": "\u001b[2J\n"}'
    relay.script = [Reply(422, {}, body)]
    assert gaitid(*LIST, "--url", relay.url).err == "Error: \\x1b[2J\\n (x)\n"


def test_keys_are_managed_through_a_url_as_on_the_database(gaitid, relay, gallery, monkeypatch):
    remote = ("--url", relay.url)
    [new] = gaitid(
        "keys", "create", "--role", "enroll", "--name", gallery, "--json", *remote
    ).records
    assert gaitid(*LIST, GAITID_API_KEY=new["key"]).status == 0
    assert gaitid("keys", "revoke", new["key_id"], GAITID_URL=relay.url).status == 0
    assert gaitid(*LIST, GAITID_API_KEY=new["key"]).status == 5
    assert gaitid("keys", "list", *remote).records == gaitid("keys", "list").records
    assert (
        gaitid("keys", "revoke", "x", *remote).status == gaitid("keys", "revoke", "x").status == 4
    )
    assert relay.paths() == ["/keys", f"/keys/{new['key_id']}", "/keys", "/keys/x"]

    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, *_, last = (line.split() for line in gaitid("keys", "list").out.splitlines())
    assert header[:3] == ["Key", "id", "Role"] and (last[0], last[-1]) == (new["key_id"], gallery)


def test_a_gallery_moves_through_a_url_as_on_the_database(gaitid, relay, client, gallery, tmp_path):
    client.enroll("one", walk(), gallery=gallery)
    remote, export = ("--url", relay.url), ("gallery", "export", "--gallery", gallery)
    assert gaitid(*export, "asked", *remote).status == gaitid(*export, "read").status == 0
    assert (tmp_path / "asked").read_bytes() == (tmp_path / "read").read_bytes()
    again = gaitid(*export, "read", *remote)
    assert again.status == 1 and "exists" in again.err
    copy = f"{gallery}-copy"
    [done] = gaitid("gallery", "import", "read", "--gallery", copy, "--json", *remote).records
    assert done["added"] == client.gallery(copy).templates == 1 and len(relay.requests) == 2


def test_a_url_in_the_environment_never_replaces_a_database_that_was_named(gaitid, relay, server):
    folder, named = server.log.parent / "data", {"GAITID_URL": relay.url}
    assert gaitid("keys", "list", "--data-dir", folder, **named).records
    both = gaitid("keys", "list", GAITID_DATABASE_URL=f"sqlite:///{folder}/gaitid.db", **named)
    assert both.status == 1 and "both set" in both.err and not relay.requests
