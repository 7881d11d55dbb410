"""`kill -9` amid writes, as `benchmarks.crashes` does it a hundred times."""

from benchmarks.crashes import crash


def test_kills_lose_no_acknowledged_write_and_bring_nobody_back(tmp_path, database_url):
    # Without a URL, SQLite's files lie in the data folder, which is searched for erased ids.
    url = "" if database_url.startswith("sqlite") else database_url
    writers, interrupted = crash(tmp_path, url, kills=3, seconds=1)
    assert writers.violations == []
    assert any(interrupted) and writers.erased
