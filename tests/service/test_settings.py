"""The settings that no other test starts a service with."""

import time

from gaitid.bench.served import running
from tests.walks import upload


def test_fp32_a_rate_limit_for_every_key_and_a_plain_log(tmp_path):
    settings = {"cpu_precision": "fp32", "rate_limit": 30, "log_format": "text"}
    with running(tmp_path, model="small") as server:
        server.enroll("walker-1", upload(1))
    with running(tmp_path, model="small", **settings) as server:
        answer = server.identify(upload(1))
        assert answer["subject_id"] == "walker-1"
        assert 0.01 < answer["candidates"][0]["distance"] < 0.2 * answer["threshold"]

        answers = [server.client.get("/galleries") for _ in range(40)]
        assert [answer.status_code for answer in (answers[0], answers[-1])] == [200, 429]
        time.sleep(int(answers[-1].headers["Retry-After"]))
        assert server.client.get("/galleries").status_code == 200
    assert " INFO GET /galleries 429\n" in server.log.read_text()
    assert "with the cpu graph" in server.log.read_text()
