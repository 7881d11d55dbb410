import numpy as np

from gaitid.gallery.index import Faiss


def test_adds_moves_and_removals_leave_what_a_plain_dictionary_holds():
    random, index, expected = np.random.default_rng(0), Faiss("cpu").new_index(8), {}
    vectors = random.normal(size=(400, 8)).astype(np.float16).astype(np.float32)
    for _ in range(300):
        some = random.choice(400, random.integers(1, 40), replace=False).tolist()
        if random.random() < 0.5:
            subjects = random.integers(1, 30, len(some)).tolist()
            index.add(some, subjects, vectors[some])
            expected.update(zip(some, subjects, strict=True))
        else:
            index.remove(some)
            expected = {row: subject for row, subject in expected.items() if row not in some}
        probe, without = vectors[some[0]], int(random.integers(1, 30))
        others = {row: subject for row, subject in expected.items() if subject != without}
        subject_of, subjects, templates = index.shortlist(probe, 3, without)
        nearest = sorted(others, key=lambda row: np.linalg.norm(vectors[row] - probe))
        assert list(subject_of)[:5] == nearest[:5] and subject_of.items() <= others.items()
        assert (subjects, templates) == (len(set(others.values())), len(others))
    assert {row: subject for row, (subject, _) in index.fingerprints().items()} == expected


def test_an_index_that_is_emptied_finds_nobody_and_fills_again():
    index, vectors = Faiss("cpu").new_index(4), np.eye(4, dtype=np.float32)
    index.add(range(4), [7] * 4, vectors)
    index.remove(range(4))
    assert index.shortlist(vectors[0], 5) == ({}, 0, 0)
    index.add([9], [8], vectors[:1])
    assert index.shortlist(vectors[0], 5) == ({9: 8}, 1, 1)
