import os
from contextlib import closing

import numpy as np
import pytest

from benchmarks.forms import pngs
from benchmarks.harness import as_npy
from gaitid.datasets import packing
from gaitid.datasets.cache import MODELS_KEPT, Cache
from gaitid.datasets.layouts import find_sequences
from gaitid.offline.data import Data
from gaitid.terminal import Terminal
from gaitid_model.sequences import pack
from tests import walks
from tests.commands import write


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "data", {f"{n}/w.npy": walks.upload(n, 0, 16) for n in range(3)})


@pytest.fixture
def cache(tmp_path, data):
    with closing(Cache(tmp_path / "cache", data)) as cache:
        yield cache


def run(data, cache, fps=25):
    return packing.pack_entries(find_sequences(data), cache, fps, Terminal())


def test_raw_frames_are_packed_as_the_service_reads_them_also_in_parallel(data, cache, monkeypatch):
    monkeypatch.setattr(packing, "AT_ONCE", 1)
    write(data / "3/w", pngs(walks.raw(3, 0, 16)))
    sequences, skipped = run(data, cache)
    assert not skipped and len(sequences) == 4
    for n, sequence in enumerate(sequences.values()):
        assert (sequence.frames() == walks.normalised(n, 0, 16)).all()


def test_only_what_has_changed_is_read_again(data, cache, capsys):
    run(data, cache)
    run(data, cache)
    assert capsys.readouterr().err.count("Packing 3 ") == 1
    write(data, {"1/w.npy": walks.upload(7, 0, 20)})
    assert [s.length for s in run(data, cache).sequences.values()] == [16, 20, 16]
    assert "Packing 1 " in capsys.readouterr().err
    assert [s.length for s in run(data, cache, fps=12.5).sequences.values()] == [32, 40, 32]


def test_unusable_sequences_and_copies_are_skipped_with_the_reason(data, cache):
    write(data, {"1/short.npy": as_npy(walks.normalised()[:5]), "2/x.npy": walks.upload(0, 0, 16)})
    (data / "2/y.npy").symlink_to("nowhere")
    for _ in range(2):
        sequences, skipped = run(data, cache)
        short, copy, broken = (skip.reason for skip in skipped)
        assert len(sequences) == 3 and "5 of 5 frames" in short and "cannot be read" in broken
        assert f"same frames as {data / '0/w.npy'}" in copy


def test_a_deleted_sequence_leaves_the_private_cache_with_its_embeddings(data, cache):
    run(data, cache)
    embedding = np.random.default_rng(0).random((4, 8)).astype("<f2")
    cache.embedded("model")
    cache.add_embeddings("model", [(data / "2/w.npy", embedding)])
    traces = [pack(walks.normalised(2, 0, 16)[0]), embedding.tobytes()]
    assert all(trace in cache.path.read_bytes() for trace in traces)
    (data / "2/w.npy").unlink()
    with Data(data, 25, cache.path.parent).open_cache(find_sequences(data)):
        pass
    assert not any(trace in cache.path.read_bytes() for trace in traces)
    assert cache.path.stat().st_mode & 0o077 == 0


def test_only_the_latest_models_keep_their_embeddings(data, cache):
    run(data, cache)
    for model in map(str, range(MODELS_KEPT + 1)):
        cache.embedded(model)
        cache.add_embeddings(model, [(data / "0/w.npy", np.ones((2, 2)))])
    assert cache.embedded("1") == {data / "0/w.npy"} and not cache.embedded("0")


def test_folders_that_change_places_are_noticed_though_sizes_and_times_agree(data, cache):
    for path in data.glob("*/w.npy"):
        os.utime(path, (0, 0))
    run(data, cache)
    for old, new in ("09", "10", "91"):
        (data / old).rename(data / new)
    assert (
        run(data, cache).sequences[data / "0/w.npy"].frames() == walks.normalised(1, 0, 16)
    ).all()


def test_a_copy_of_a_training_sequence_is_kept_out_of_a_test(data, cache):
    run(data, cache)
    trained_on, *tested = find_sequences(write(data, {"2/x.npy": walks.upload(0, 0, 16)}))
    [skip] = packing.pack_entries(tested, cache, 25, Terminal(), [trained_on]).skipped
    assert skip.is_copy and skip.entry.location == data / "2/x.npy"
