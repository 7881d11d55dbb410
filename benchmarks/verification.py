"""How often one-to-one decisions are wrong, on people whom the calibration did not see.

DATA: see `accuracy`. CACHE: see `scale`.
"""

import tempfile
from collections import defaultdict
from contextlib import closing
from itertools import combinations, product
from pathlib import Path

import typer

from benchmarks.real import real_embeddings, real_walks
from gaitid.datasets.layouts import find_sequences
from gaitid.gallery.encoding import pack_frames
from gaitid.gallery.enrolment import enroll
from gaitid.gallery.search import Probe
from gaitid.gallery.store import Subject
from gaitid.service import Service
from gaitid.settings import Settings
from gaitid.storage.ledger import Caller
from gaitid_model.bundle import Bundle

ENROLLED = 4
FIRST_UNSEEN = "100"


def report(service: Service, gallery: str, people: dict[str, list[Probe]]) -> None:
    """Each person's first walks are enrolled, and the others are claimed to be everybody's."""
    outcomes, searcher = defaultdict[tuple[str, bool], list[bool]](list), service.searcher
    walks = [(person, probe) for person, probes in people.items() for probe in probes]
    for (person, one), (other_person, other) in combinations(walks, 2):
        distance, threshold = searcher.compare(one, other)
        outcomes["compare matches", person == other_person].append(distance <= threshold)
    parts = service.ledger, service.store, Caller("benchmark", "")
    for person, probes in people.items():
        for frames, embedding in probes[:ENROLLED]:
            enroll(*parts, gallery, Subject(person), pack_frames(frames), embedding)
    for person, claimed in product(people, people):
        for probe in people[person][ENROLLED:]:
            review = searcher.review(gallery, claimed, probe, b"")
            for title, happened in (
                ("verify matches", searcher.verify(gallery, claimed, probe).match),
                ("an enrolment is warned of", review.matches or review.unlike_subject),
            ):
                outcomes[title, person == claimed].append(bool(happened))
    for (title, same), found in sorted(outcomes.items()):
        who = "the right person" if same else "another person"
        print(f"{gallery}: {title}, for {who}: {sum(found):,} of {len(found):,}")


def main(data: Path, cache: Path) -> None:
    casia_b, casia_a = defaultdict(list), defaultdict(list)
    embeddings = real_embeddings(data, Bundle.load("base"), cache)
    for entries, row in zip(real_walks(data), embeddings, strict=True):
        for entry, embedding in zip(entries, row, strict=True):
            if entry.label.subject >= FIRST_UNSEEN:
                casia_b[entry.label.subject].append(Probe(entry.read().frames, embedding))
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), model="base", database_url=None)
        with closing(Service(settings)) as service:
            for entry in find_sequences(data / "casia-a"):
                frames = entry.read().frames
                probe = Probe(frames, service.worker.embed(frames).result())
                casia_a[entry.label.subject].append(probe)
            report(service, "casia-b", casia_b)
            report(service, "casia-a", casia_a)


if __name__ == "__main__":
    typer.run(main)
