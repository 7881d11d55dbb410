import json
import subprocess
import sys

import pytest

from gaitid_model.bundle import BUILT_IN, MANIFEST, WEIGHTS, Bundle
from gaitid_model.errors import BundleError


@pytest.fixture
def saved(small, tmp_path):
    small.save(tmp_path / "bundle")
    return tmp_path / "bundle"


def test_a_saved_bundle_loads_unchanged(small, saved):
    assert Bundle.load(saved) == small


def test_the_shipped_bundles_are_calibrated_and_under_30_mb():
    size = sum(path.stat().st_size for folder in BUILT_IN.values() for path in folder.iterdir())
    assert size < 30_000_000
    for name in BUILT_IN:
        bundle = Bundle.load(name)
        assert bundle.calibration.strangers.sequences >= 500
        assert bundle.projection.dimensions == 256
        assert "research" in bundle.manifest.terms.lower()


def test_a_damaged_file_is_named(saved):
    (saved / WEIGHTS).write_bytes((saved / WEIGHTS).read_bytes()[:-1])
    with pytest.raises(BundleError, match=f"{WEIGHTS} does not match its checksum"):
        Bundle.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "has format 2"),
        ({"embedding_shape": [64, 256]}, "embedding_shape"),
        ({"preprocessing": {"blur": 1}}, "preprocessing"),
        ({"distance": "cosine"}, "distance"),
        ({"preprocessing": {"window": 30}}, "preprocessing"),
    ],
)
def test_a_bundle_that_would_be_misread_is_refused(saved, change, message):
    manifest = json.loads((saved / MANIFEST).read_bytes())
    (saved / MANIFEST).write_text(json.dumps(manifest | change))
    with pytest.raises(BundleError, match=message):
        Bundle.load(saved)


def test_saving_never_overwrites(small, saved):
    with pytest.raises(BundleError, match="already exists"):
        small.save(saved)


def test_the_service_imports_neither_torch_nor_onnx():
    code = "import sys, gaitid.server, gaitid.offline.calibrate\n"
    code += "print({'torch', 'onnx'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
