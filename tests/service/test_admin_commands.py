"""The commands that work on a service's database, beside the service or without it."""

import json
import stat

import httpx
import pytest

from gaitid.bench.served import free_port
from tests.commands import finish, gaitid, start
from tests.served import lines_of, ok, serving, walk


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    with serving(folder, f"sqlite:///{folder}/data/gaitid.db") as served:
        served.enroll("é one", walk(), gallery="door", name="First")
        yield served


@pytest.fixture
def beside(api):
    """The settings of a command on the service's machine."""
    return {"data_dir": api.log.parent / "data", "port": api.client.base_url.port, "model": "small"}


@pytest.fixture
def alone(tmp_path):
    """Those of a command where no service has run."""
    return {"data_dir": tmp_path / "data", "port": free_port(), "model": "small"}


def output(run):
    assert run.returncode == 0, run.stderr
    return run.stdout


def assert_errors(causes, **settings):
    """Each command fails with its cause. They run side by side, since most of each is its start."""
    runs = [(start(*command, **settings), cause) for command, cause in causes.items()]
    for run, cause in [(finish(process), cause) for process, cause in runs]:
        assert run.returncode != 0 and run.stdout == "", run.args
        assert cause in run.stderr and "Traceback" not in run.stderr, run.stderr


def test_a_running_service_takes_a_new_key_and_refuses_a_revoked_one(api, beside):
    options = ("--role", "identify", "--name", "door é", "--gallery", "door", "--rate-limit", 90)
    created = gaitid("keys", "create", *options, **beside)
    [secret] = output(created).splitlines()
    listing = output(gaitid("keys", "list", **beside))
    keys = list(map(json.loads, listing.splitlines()))
    assert keys == ok(api.client.get("/keys"))["keys"] and secret not in listing
    new = keys[-1]
    assert (new["name"], new["rate_limit"]) == ("door é", 90) and new["key_id"] in created.stderr
    with api.connect(secret) as door:
        assert [found["name"] for found in ok(door.get("/galleries"))["galleries"]] == ["door"]
        assert door.get("/subjects").status_code == 403
        assert new["key_id"] in output(gaitid("keys", "revoke", new["key_id"], **beside))
        assert door.get("/galleries").status_code == 401
    entries = api.audit(key_id="command-line", gallery="door")
    assert [entry["action"] for entry in entries][-2:] == ["create_key", "revoke_key"]


def test_a_gallery_goes_to_postgres_and_back_to_a_running_service(
    api, beside, alone, postgres, tmp_path
):
    there, back = tmp_path / "there.jsonl", tmp_path / "back.jsonl"
    alone["database_url"] = postgres
    output(gaitid("gallery", "export", there, "--gallery", "door", **beside))
    assert there.read_bytes() == api.export("door") and stat.S_IMODE(there.stat().st_mode) == 0o600
    assert "Added 1 of" in output(gaitid("gallery", "import", there, "--gallery", "pg", **alone))
    report = output(gaitid("check", **alone))
    assert "no service runs here" in report and "postgresql" in report
    assert "'pg': 1 templates, 1 indexed, 0 to embed, 0 different" in report

    output(gaitid("gallery", "export", back, "--gallery", "pg", **alone))
    assert lines_of(back.read_bytes()) == lines_of(there.read_bytes())
    output(gaitid("gallery", "import", back, "--gallery", "back", **beside))
    [found] = api.identify(walk(), gallery="back")["candidates"]
    assert (found["subject_id"], found["name"]) == ("é one", "First") and found["distance"] < 0.01


def test_check_reports_the_running_service(api, beside, small):
    report = output(gaitid("check", **beside))
    assert f"Checked: {api.client.base_url}" in report and small.manifest.model_id in report
    assert "'door': 1 templates, 1 indexed" in report and "sqlite" in report and "faiss" in report


def test_check_fails_when_the_database_was_changed_behind_the_index(api, beside, gallery):
    ok(api.load(gallery, api.export("door")))
    assert ok(api.client.get("/check"))["ok"]
    with api.sql() as connection:
        connection.exec_driver_sql(
            "DELETE FROM templates WHERE id = (SELECT max(id) FROM templates)"
        )
    run = gaitid("check", **beside)
    ok(api.client.delete(f"/galleries/{gallery}"))
    assert run.returncode == 1 and "1 different" in run.stdout and "restart" in run.stderr


def test_check_says_why_it_cannot_ask_a_service(api, alone):
    nobody = httpx.URL(scheme="http", host="127.0.0.1", port=alone["port"])
    causes = {
        ("check", "--url", nobody): "Cannot reach",
        ("check", "--url", api.client.base_url): "GAITID_API_KEY",
    }
    assert_errors(causes, **alone)


def test_a_mistyped_data_folder_is_an_error_and_is_not_created(alone, tmp_path):
    commands = [
        ("check",),
        ("keys", "create", "--role", "admin"),
        ("gallery", "export", tmp_path / "out"),
    ]
    assert_errors(dict.fromkeys(commands, "There is no database"), **alone)
    assert list(tmp_path.iterdir()) == []


def test_bad_input_is_explained_and_changes_nothing(api, beside, tmp_path):
    cut = tmp_path / "cut.jsonl"
    cut.write_bytes(kept := api.export("door")[:-90])
    before = api.dump()
    causes = {
        ("keys", "create", "--role", "root"): "identify",
        ("keys", "create", "--role", "admin", "--gallery", ""): "gallery is invalid",
        ("keys", "revoke", "unknown"): "No stored key",
        ("gallery", "export", tmp_path / "new", "--gallery", "typo"): "'typo'",
        ("gallery", "export", cut, "--gallery", "door"): "exists",
        ("gallery", "import", cut, "--gallery", "new"): "damaged",
    }
    assert_errors(causes, **beside)
    assert api.dump() == before
    assert list(tmp_path.iterdir()) == [cut] and cut.read_bytes() == kept
