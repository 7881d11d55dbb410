"""Each form of a walk, sent as it is and normalised first."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image

from benchmarks.forms import as_video, pngs
from benchmarks.harness import as_npy
from gaitid import Client
from gaitid.bench.inputs import as_zip
from gaitid.client import ClientError, Refused
from tests import walks
from tests.commands import write

RAW = walks.raw(frames=24)


@pytest.fixture
def normalising(relay, key):
    with Client(relay.url, key, normalise=True) as client:
        yield client


def refusal(call, *arguments, **options):
    with pytest.raises(Refused) as raised:
        call(*arguments, **options)
    return raised.value.problem


def test_every_form_gives_the_same_walk(client, normalising, tmp_path):
    frames = pngs(RAW)
    folder = write(tmp_path / "walk", frames | {"notes.txt": b"?", "source.mp4": b"?"})
    write(tmp_path, {"caf\udce9.zip": as_zip(frames), "walk.pkl": pickle.dumps(RAW)})
    forms = [
        *(folder, str(folder), tmp_path / "caf\udce9.zip", tmp_path / "walk.pkl"),
        *(bytearray(as_zip(frames)), RAW > 0, np.asfortranarray(RAW)),
        *(list(RAW), list(frames.values()), sorted(folder.glob("*.png"))),
    ]
    expected = client.inspect(RAW)
    assert expected.quality.frames_used == len(RAW)
    for form in forms:
        assert client.inspect(form) == normalising.inspect(form) == expected


def test_a_large_array_is_sent_compressed(relayed, relay):
    assert relayed.inspect(RAW).quality.frames_used == len(RAW)
    assert len(relay.requests[0].body) < RAW.nbytes / 20


@pytest.mark.parametrize(
    ("walk", "fps"),
    [
        pytest.param(np.concatenate([0 * RAW[:2], RAW]), None, id="blank frames"),
        pytest.param(walks.raw()[::2], 12.5, id="a low rate"),
        pytest.param(walks.raw(), 50, id="a high rate"),
        pytest.param(as_video(RAW, fps=30), None, id="a video's own rate"),
    ],
)
def test_packed_bits_give_the_template_and_quality_of_the_raw_walk(
    client, normalising, relay, gallery, walk, fps
):
    raw = client.enroll("one", walk, fps=fps, gallery=gallery)
    packed = normalising.enroll("one", walk, fps=fps, gallery=gallery)
    assert packed.duplicate and (packed.template_id, packed.quality) == (
        raw.template_id,
        raw.quality,
    )
    [request] = relay.requests
    assert b"GAITBIT1" in request.body and len(request.body) < 352 * 48 + 1000


def test_packed_bits_give_the_decisions_of_the_raw_walk(client, normalising, gallery):
    other = walks.raw(2, frames=16)
    client.enroll("one", walks.raw(take=1, frames=24), gallery=gallery)
    raw, packed = (c.identify(RAW, gallery=gallery) for c in (client, normalising))
    assert raw == packed and raw.subject_id == "one"
    raw, packed = (c.compare(RAW, other, fps=20) for c in (client, normalising))
    assert raw == packed and raw.other_quality.frames_received == 16


def test_frames_that_the_service_would_normalise_again_go_as_they_are(client, normalising, relay):
    # A hair above the head is lost in scaling, so these frames do not reach their top row.
    masks = RAW.copy()
    for mask in masks:
        row, column = np.argwhere(mask)[0]
        mask[row - 12 : row, column] = 255
    once = walks.read(as_npy(masks)).frames
    assert not np.array_equal(walks.read(as_npy(once)).frames, once)
    assert normalising.inspect(masks) == client.inspect(masks)
    assert b"GAITBIT1" not in relay.requests[0].body


@pytest.mark.parametrize("walk", [RAW[:5], RAW[[0] * 20], b"text", RAW[:, 0, 0], []])
def test_a_walk_is_refused_here_as_the_service_would_refuse_it(client, normalising, relay, walk):
    assert refusal(normalising.identify, walk) == refusal(client.identify, walk)
    assert refusal(normalising.compare, RAW, walk) == refusal(client.compare, RAW, walk)
    assert not relay.requests


@pytest.mark.parametrize("fps", [0, 1000, float("nan")])
def test_a_rate_out_of_range_is_refused(normalising, fps):
    assert refusal(normalising.identify, RAW, fps=fps).code == "invalid_field"


def test_a_single_picture_reaches_the_service_as_it_is(normalising, relay):
    energy, png = (255 * walks.normalised().mean(axis=0)).astype(np.uint8), io.BytesIO()
    Image.fromarray(energy).save(png, "PNG")
    for picture, sent in ((energy, as_npy(energy)), (png.getvalue(), png.getvalue())):
        # This model needs frames, and it is the service that says so.
        with pytest.raises(Refused, match="too_few_frames") as raised:
            normalising.identify(picture)
        assert raised.value.request_id and sent in relay.requests[-1].body


def test_what_is_no_walk_is_named(client, tmp_path):
    with pytest.raises(ClientError, match="holds no frames"):
        client.identify(tmp_path)
    with pytest.raises(FileNotFoundError):
        client.identify(tmp_path / "missing.zip")
    with pytest.raises(TypeError, match="NoneType"):
        client.identify(None)
    assert refusal(client.identify, pickle.dumps(print)).code == "bad_array"
