"""An erasure that is acknowledged while a request waits to write its entry."""

import asyncio

import pytest

from gaitid.errors import NotFound
from gaitid.gallery.store import Subject
from gaitid.recognition import Recognition
from tests.galleries import CALLER, FRAMES, add


@pytest.fixture
def erased_after(service, monkeypatch):
    """`first` has the probe's own walk, and is erased once the named search has found them."""
    embedding = service.worker.embed(FRAMES).result()
    add(service, "first", embedding, frames=FRAMES)
    add(service, "second", 2 * embedding)

    def arrange(name):
        search, results = getattr(service.searcher, name), []

        def overtaken(*arguments):
            results.append(search(*arguments))
            if len(results) == 1:
                assert "first" in repr(results)
                service.subjects.erase(CALLER, "g", "first")
            return results[-1]

        monkeypatch.setattr(service.searcher, name, overtaken)
        return Recognition(service)

    return arrange


def test_an_identification_searches_again(erased_after):
    result = asyncio.run(erased_after("identify").identify(CALLER, "g", FRAMES, 5))
    assert [hit.subject.subject_id for hit in result.hits] == ["second"]


def test_a_verification_finds_nobody(erased_after):
    with pytest.raises(NotFound):
        asyncio.run(erased_after("verify").verify(CALLER, "g", "first", FRAMES))


def test_an_enrolment_does_not_name_them(erased_after):
    recognition = erased_after("review")
    walk = asyncio.run(recognition.prepare("g", "third", FRAMES))
    assert not asyncio.run(recognition.enroll(CALLER, "g", Subject("third"), walk)).review.matches
