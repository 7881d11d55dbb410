"""An index follows SQL, whoever wrote to it and whenever."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, func, select, update

from gaitid.errors import NotFound
from gaitid.gallery import changes, galleries
from gaitid.storage import schema
from tests.galleries import CALLER, add, found, opened


@pytest.fixture
def other(service, tmp_path, database_url):
    with opened(tmp_path, database_url) as other:
        yield other


def test_another_services_writes_show_in_the_next_search(service, other, embeddings):
    for number, name in enumerate("abcd"):
        template_id = add(other, name, embeddings[number])
    assert sorted(found(service, embeddings[0])) == ["a", "b", "c", "d"]
    other.subjects.erase(CALLER, "g", "a")
    other.subjects.merge(CALLER, "g", "b", "c")
    other.subjects.erase_template(CALLER, "g", "d", template_id)
    assert found(service, embeddings[2]) == ["b"]
    other.galleries.erase(CALLER, "g")
    with pytest.raises(NotFound):
        found(service, embeddings[2])
    add(other, "e", embeddings[4])
    assert found(service, embeddings[2]) == ["e"] and service.check().ok


def test_an_index_that_is_behind_the_start_of_the_log_is_built_again(
    service, embeddings, monkeypatch
):
    monkeypatch.setattr(changes, "KEPT", 3)
    add(service, "erased", embeddings[0])
    assert found(service, embeddings[0]) == ["erased"]
    service.subjects.erase(CALLER, "g", "erased")
    for number in range(1, 5):
        add(service, str(number), embeddings[number])
    assert sorted(found(service, embeddings[0])) == ["1", "2", "3", "4"]
    with service.database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.changes)) == 3


@pytest.mark.parametrize("step", ["embeddings", "owners"])
@pytest.mark.parametrize("write", ["erase", "merge"])
def test_a_write_in_the_middle_of_a_search_is_seen(service, embeddings, monkeypatch, step, write):
    add(service, "gone", embeddings[0])
    add(service, "kept", embeddings[1])
    read = getattr(service.store, step)

    def write_first(templates):
        monkeypatch.undo()
        getattr(service.subjects, write)(CALLER, "g", *["kept"] * (write == "merge"), "gone")
        return read(templates)

    monkeypatch.setattr(service.store, step, write_first)
    assert found(service, embeddings[0]) == ["kept"]


def test_concurrent_enrolments_and_deletes_show_at_once(service, other, embeddings):
    add(service, "stays", embeddings[-1])

    def come_and_go(number):
        writer, reader = (service, other)[:: 1 if number % 2 else -1]
        add(writer, str(number), embeddings[number])
        assert found(reader, embeddings[number], 1) == [str(number)]
        writer.subjects.erase(CALLER, "g", str(number))
        assert str(number) not in found(reader, embeddings[number], 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(come_and_go, range(40)))
    assert service.check().ok and other.check().ok


def test_a_large_gallery_is_erased_in_steps(service, embeddings, monkeypatch):
    monkeypatch.setattr(galleries, "ERASED_AT_ONCE", 2)
    for number in range(5):
        add(service, str(number % 2), embeddings[number])
    add(service, "kept", embeddings[5], "other")
    service.galleries.erase(CALLER, "g")
    with service.database.reading() as connection:
        for table in ("galleries", "subjects", "templates", "frames", "embeddings", "projections"):
            assert connection.scalar(select(func.count()).select_from(getattr(schema, table))) == 1


def test_the_check_finds_what_was_edited_by_hand(service, embeddings):
    for number in range(4):
        add(service, str(number), embeddings[number])
    assert service.check().ok
    with service.database.writing() as connection:
        connection.execute(delete(schema.templates).where(schema.templates.c.id == 1))
        connection.execute(
            update(schema.templates).where(schema.templates.c.id == 2), {"subject": 1}
        )
        third = update(schema.projections).where(schema.projections.c.template == 3)
        connection.execute(third.values(data=bytes(512)))
    report = service.check()
    [gallery] = report.galleries
    assert (report.ok, gallery.templates, gallery.indexed, gallery.differences) == (False, 3, 4, 3)
