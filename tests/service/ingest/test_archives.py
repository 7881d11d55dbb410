import random

import numpy as np
import pytest

from benchmarks.forms import as_tar, encode
from benchmarks.harness import as_npy
from gaitid.ingest import archives
from tests import walks
from tests.walks import read


@pytest.mark.parametrize(
    "save",
    [lambda mask: encode(mask > 0), encode, lambda mask: as_npy(np.pad(mask, 400))],
    ids=["tiny", "small", "large"],
)
def test_a_tar_gz_is_not_unpacked_again_for_each_file(monkeypatch, save):
    files = {str(number): save(mask) for number, mask in enumerate(walks.raw(frames=24))}
    files |= {f"{number}.dat": b"1 2" for number in range(24)}
    upload = as_tar(dict(random.Random(0).sample([*files.items()], len(files))))
    starts, unpacker = [], archives.GzipNGFile
    monkeypatch.setattr(archives, "GzipNGFile", lambda **kw: starts.append(1) or unpacker(**kw))
    assert read(upload).quality.frames_used == 24
    assert len(starts) <= archives.MAX_TAR_PASSES
