import json

import pytest

from gaitid.cli import benchmark
from tests.commands import gaitid


def test_it_reports_four_speedups_and_leaves_the_users_database_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "QUICK", (2, 0.2))
    monkeypatch.setenv("GAITID_DATABASE_URL", f"sqlite:///{tmp_path}/mine.db")
    monkeypatch.setenv("GAITID_DATA_DIR", str(tmp_path / "data"))
    figures, chart = tmp_path / "figures.json", tmp_path / "chart.svg"
    benchmark.bench(quick=True, templates=200, json=figures, chart=chart, model="small")
    report = json.loads(figures.read_text())
    assert set(report["speedup"]) == {"embed", "ingest", "search", "end_to_end"}
    for work, row in report["rows"].items():
        ratio = row["baseline"]["median_ms"] / row["ours"]["median_ms"]
        assert report["speedup"][work] == pytest.approx(ratio, abs=0.01)
        assert row["title"] in chart.read_text()
    assert list(report["requests_a_second"]) == ["packed bits", "zips of PNGs"]
    assert sorted(tmp_path.iterdir()) == [chart, figures]


def test_a_bad_place_or_data_set_is_refused_before_the_work(tmp_path, casia):
    for arguments, cause in (
        (["--json", tmp_path / "no" / "figures.json"], "no folder"),
        (["--chart", tmp_path / "chart.txt"], ".svg or .png"),
        ([casia / "casia-b"], "folders of at least 56 PNGs"),
    ):
        done = gaitid("bench", "--quick", *arguments)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
