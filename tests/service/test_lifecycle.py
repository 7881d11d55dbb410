"""Starts, restarts and failures of real service processes."""

import stat
import subprocess
import sys

import pytest
from sqlalchemy import create_engine, make_url

from gaitid.bench.served import environment, free_port, running
from gaitid.inference.device import has_gpu
from tests.walks import upload


def failed_start(tmp_path, *options, **settings):
    command = [sys.executable, "-m", "gaitid", "serve", *options]
    settings = {"data_dir": tmp_path, "model": "small", "port": free_port(), **settings}
    result = subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=60
    )
    assert result.returncode != 0 and "Traceback" not in result.stderr
    return result.stderr


def test_an_acknowledged_enrolment_survives_a_kill(tmp_path, database_url):
    with running(tmp_path, model="small", database_url=database_url) as server:
        template_id = server.enroll("one", upload())["template_id"]
        server.process.kill()
    with running(tmp_path, model="small", database_url=database_url) as server:
        assert server.identify(upload(take=1))["candidates"][0]["template_id"] == template_id


def test_a_stop_leaves_the_whole_gallery_in_one_file(tmp_path):
    with running(tmp_path, model="small") as server:
        server.enroll("one", upload())
    assert server.process.returncode == 0
    filled = [path.name for path in (tmp_path / "data").iterdir() if path.stat().st_size]
    assert sorted(filled) == ["api-key", "gaitid.db"]


def test_another_model_finds_everybody_and_destroys_nothing(tmp_path):
    with running(tmp_path, model="small") as small:
        small.enroll("one", upload(1))
        before = small.identify(upload(1, take=1))["candidates"][0]
        with running(tmp_path, model="base") as base:
            assert base.identify(upload(1))["candidates"][0]["distance"] < 0.01
            base.enroll("two", upload(2))
        assert small.identify(upload(2, take=1))["subject_id"] == "two"
    with running(tmp_path, model="small") as small:
        assert small.identify(upload(1, take=1))["candidates"][0] == before


def test_the_first_start_makes_a_private_key_and_stores_only_its_hash(tmp_path):
    data = tmp_path / "data"
    with running(tmp_path, model="small") as server:
        assert str(data / "api-key") in server.log.read_text()
        key = (data / "api-key").read_bytes().strip()
        assert {stat.S_IMODE(path.stat().st_mode) for path in data.iterdir()} == {0o600}
        assert [path.name for path in data.iterdir() if key in path.read_bytes()] == ["api-key"]
    with running(tmp_path, model="small", api_key="replacement") as server:
        assert server.identify(upload())["decision"] == "unknown"
        server.client.headers["Authorization"] = f"Bearer {key.decode()}"
        assert server.post("/identify", upload()).status_code == 401


def test_a_lost_database_gives_503_and_the_service_recovers(tmp_path, postgres):
    name = make_url(postgres).database
    admin = create_engine(make_url(postgres).set(database="postgres"), isolation_level="AUTOCOMMIT")
    with running(tmp_path, model="small", database_url=postgres) as server, admin.connect() as sql:
        server.enroll("one", upload())
        sql.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        sql.exec_driver_sql(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        for response in (server.post("/identify", upload()), server.client.get("/readyz")):
            assert (response.status_code, response.json()["code"]) == (503, "database_unavailable")
        sql.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert server.identify(upload())["subject_id"] == "one"
    admin.dispose()


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_refuses_to_start(tmp_path):
    assert "sees no GPU" in failed_start(tmp_path, "--device", "cuda")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "huge"}, "'huge' is no bundle"),
        ({"false_match_rate": "1%"}, "GAITID_FALSE_MATCH_RATE"),
        ({"api_key": "hunter2 x"}, "GAITID_API_KEY"),
        ({"database_url": f"postgres://u:hunter2@127.0.0.1:{free_port()}/d"}, "Cannot use the"),
    ],
)
def test_a_bad_setting_ends_the_start_with_its_cause(tmp_path, settings, cause):
    message = failed_start(tmp_path, **settings)
    assert cause in message and "hunter2" not in message


def test_a_port_that_is_taken_ends_the_start(tmp_path, server):
    assert "in use" in failed_start(tmp_path, port=server.client.base_url.port)
