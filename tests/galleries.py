"""A service in the test's own process, whose galleries take any embedding."""

import itertools
from contextlib import closing

import numpy as np

from gaitid.gallery.encoding import pack_frames
from gaitid.gallery.enrolment import enroll
from gaitid.gallery.search import Probe
from gaitid.gallery.store import Subject
from gaitid.service import Service
from gaitid.settings import Settings
from gaitid.storage.ledger import Caller
from tests import walks

CALLER = Caller("tests", "request")
FRAMES = walks.normalised(frames=16)

_marks = itertools.count(1)


def opened(folder, database_url=None, **settings):
    settings = {"model": "small", "device": "cpu", "api_key": None, **settings}
    return closing(Service(Settings(data_dir=folder, database_url=database_url, **settings)))


def points(bundle, count=300):
    """Embeddings in the space that the projection spans, as real ones mostly are."""
    axes = bundle.projection.axes[:30] * bundle.projection.scales[:30, None]
    flat = bundle.projection.mean + np.random.default_rng(0).normal(0, 5, (count, 30)) @ axes
    return flat.astype(np.float32).reshape(count, *bundle.manifest.embedding_shape)


def add(service, subject_id, embedding, gallery="g", frames=None, **details):
    """Unless `frames` are given, no two templates are the same walk."""
    if frames is None:
        frames = FRAMES.copy()
        frames[0, 0, :32] = np.unpackbits(np.frombuffer(next(_marks).to_bytes(4), np.uint8))
    subject, packed = Subject(subject_id, **details), pack_frames(frames)
    parts = service.ledger, service.store, CALLER
    return enroll(*parts, gallery, subject, packed, embedding).template_id


def search(service, embedding, top_k=5, gallery="g"):
    return service.searcher.identify(gallery, Probe(FRAMES, embedding), top_k)


def found(service, embedding, top_k=5, gallery="g"):
    return [hit.subject.subject_id for hit in search(service, embedding, top_k, gallery).hits]
