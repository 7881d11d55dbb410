"""What is erased is gone from SQLite's files, as a search of their bytes shows."""

import random
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import text

from gaitid.bench.served import running
from gaitid.errors import NotFound, Unavailable
from gaitid.storage import sqlite_file
from gaitid.storage.database import Database
from tests.galleries import CALLER, add, opened
from tests.walks import upload


def everything_in(folder):
    """Read by another process: closing a database's file drops this one's locks on it."""
    return subprocess.check_output(["cat", *folder.glob("gaitid.db*")])


def stored_pieces(path, subject_id):
    """Runs of 24 bytes from each of a subject's values, which pages may cut in two."""
    query = """
        SELECT digest, frames.data, embeddings.data, projections.data FROM templates
        JOIN subjects ON subjects.id = subject JOIN frames ON frames.template = templates.id
        JOIN embeddings USING (template) JOIN projections USING (template) WHERE subject_id = ?
    """
    with closing(sqlite3.connect(path)) as connection:
        values = [value for row in connection.execute(query, [subject_id]) for value in row]
    return [
        value[start : start + 24] for value in values for start in range(8, len(value) - 23, 50)
    ]


def test_once_a_delete_is_acknowledged_the_folder_holds_nothing_of_the_subject(tmp_path):
    data, texts = tmp_path / "data", [b"erased-id", b"Erased Name", b"erased name", b"erased-site"]
    with running(tmp_path, model="small") as server:
        server.enroll("kept", upload(2))
        server.client.headers["Idempotency-Key"] = "erased-id"
        server.enroll("erased-id", upload(1), name="Former Name", metadata='{"a": "erased-site"}')
        del server.client.headers["Idempotency-Key"]
        server.client.patch("/subjects/erased-id", json={"name": "Erased Name"}).raise_for_status()
        assert server.identify(upload(1, take=1))["subject_id"] == "erased-id"
        pieces = stored_pieces(data / "gaitid.db", "erased-id")
        before = everything_in(data)
        assert all(text in before for text in texts)
        assert sum(piece in before for piece in pieces) > 0.9 * len(pieces) > 50

        assert server.client.delete("/subjects/erased-id").status_code == 204
        server.process.kill()
    after = everything_in(data) + server.log.read_bytes()
    assert [trace for trace in [*texts, b"Former Name", *pieces] if trace in after] == []
    assert b"kept" in after


@pytest.mark.parametrize("how", ["template", "merge", "gallery"])
def test_every_other_way_to_erase_leaves_nothing_either(tmp_path, embeddings, how):
    with opened(tmp_path) as service:
        add(service, "kept", embeddings[0], "g" if how == "merge" else "other")
        template_id = add(service, "erased-id", embeddings[1])
        traces = stored_pieces(tmp_path / "gaitid.db", "erased-id")[-10:]
        if how == "template":
            service.subjects.erase_template(CALLER, "g", "erased-id", template_id)
        elif how == "merge":
            service.subjects.merge(CALLER, "g", "kept", "erased-id")
            traces = [b"erased-id"]
        else:
            service.galleries.erase(CALLER, "g")
            traces.append(b"erased-id")
        after = everything_in(tmp_path)
        assert len(traces) and not any(trace in after for trace in traces)


def churn(execute):
    """Rows of mixed sizes come and go, so that SQLite rearranges pages. Returns those that went."""
    choice, live, gone = random.Random(1), [], set()
    execute("CREATE TABLE churn (id INTEGER PRIMARY KEY, mark TEXT UNIQUE)")
    for row in range(30_000):
        if choice.random() < 0.55 or not live:
            live.append((row, f"<{choice.getrandbits(40):010x}>"))
            execute(
                f"INSERT INTO churn VALUES ({row}, '{live[-1][1]}{'x' * choice.randrange(200)}')"
            )
        else:
            erased, mark = live.pop(choice.randrange(len(live)))
            execute(f"DELETE FROM churn WHERE id = {erased}")
            gone.add(mark.encode())
    return gone


def marks_in(folder):
    return set(re.findall(rb"<[0-9a-f]{10}>", everything_in(folder)))


def churn_with_secure_delete_alone(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        gone = churn(connection.execute)
        connection.commit()
    if not gone & marks_in(path.parent):
        pytest.skip("this SQLite leaves no copies behind")
    return gone


def test_copies_that_secure_delete_misses_are_zeroed_and_the_file_stays_sound(tmp_path):
    (plain := tmp_path / "plain").mkdir()
    churn_with_secure_delete_alone(plain / "gaitid.db")
    with closing(Database(None, tmp_path)) as database:
        with database.writing(erases=True) as connection:
            gone = churn(connection.exec_driver_sql)
        left = marks_in(tmp_path)
        assert not gone & left
        with database.reading() as connection:
            assert connection.scalar(text("PRAGMA integrity_check")) == "ok"
            assert connection.scalar(text("SELECT count(*) FROM churn")) == len(left)


def test_an_upgrade_zeroes_the_copies_that_an_earlier_release_left(first_revision):
    gone = churn_with_secure_delete_alone(first_revision / "gaitid.db")
    Database(None, first_revision).close()
    assert not gone & marks_in(first_revision)


def test_a_delete_that_a_reader_holds_up_is_not_acknowledged_and_its_repeat_finishes_it(
    tmp_path, embeddings, monkeypatch
):
    monkeypatch.setattr(sqlite_file, "READER_SECONDS", 0)
    with opened(tmp_path) as service, closing(sqlite3.connect(tmp_path / "gaitid.db")) as reader:
        add(service, "erased-id", embeddings[0])
        service.database.finish_erasing()
        reader.executescript("BEGIN; SELECT * FROM subjects")
        with pytest.raises(Unavailable, match="busy"):
            service.subjects.erase(CALLER, "g", "erased-id")
        assert b"erased-id" in everything_in(tmp_path)
        reader.rollback()
        with pytest.raises(NotFound):
            service.subjects.erase(CALLER, "g", "erased-id")
        assert b"erased-id" not in everything_in(tmp_path)


def test_the_log_does_not_grow_without_bound(tmp_path, embeddings, monkeypatch):
    monkeypatch.setattr(sqlite_file, "LOG_BYTES", 2**19)
    with opened(tmp_path) as service:
        for number in range(50):
            add(service, str(number), embeddings[number])
            assert (tmp_path / "gaitid.db-wal").stat().st_size <= 2**19
