import base64
import gzip
import json
import time
import zlib
from contextlib import suppress

import httpx
import pytest

from tests.served import as_export, assert_problem, lines_of, ok, send, subject_lines, walk


def test_a_gallery_goes_to_postgres_and_back_unchanged_and_searches_alike(
    on_sqlite, on_postgres, gallery, two_walkers
):
    metadata = {"a": ["\0", None, 1.5, 2**70], "步": "a\u2028b\n"}
    ok(on_sqlite.load(gallery, two_walkers))
    ok(on_sqlite.load(gallery, as_export(subject_lines("without a walk"))))
    on_sqlite.enroll("é 步", walk(3), gallery=gallery, name="<é>", metadata=json.dumps(metadata))
    first = on_sqlite.export(gallery)
    imported = ok(on_postgres.load(gallery, first))
    assert imported == {"subjects": 4, "templates": 4, "added": 4, "to_embed": 0, "unusable": 0}
    ok(on_sqlite.load(f"{gallery}-back", on_postgres.export(gallery)))
    assert lines_of(on_sqlite.export(f"{gallery}-back")) == lines_of(first)

    here, there = (api.identify(walk(3, 1), gallery=gallery) for api in (on_sqlite, on_postgres))
    assert here == there and there["subject_id"] == "é 步"
    assert there["candidates"][0]["metadata"] == metadata


def test_an_export_without_embeddings_is_embedded_again(api, client, gallery):
    ok(client.delete("/subjects/one"))
    bare, copy = api.export(gallery, embeddings=False), f"{gallery}-copy"
    assert lines_of(bare)[1]["embeddings"] == {}
    assert ok(api.load(copy, bare))["to_embed"] == 1
    for _ in range(60):
        if (response := api.post("/identify", walk(2), gallery=copy)).status_code != 503:
            break
        time.sleep(1)
    [found] = ok(response)["candidates"]
    assert found["subject_id"] == "two" and found["distance"] < 0.01


def test_importing_again_adds_only_what_is_missing_and_keeps_names(
    api, client, gallery, two_walkers
):
    assert ok(api.load(gallery, two_walkers))["added"] == 0
    template = ok(client.get("/subjects/one/templates"))["templates"][0]["template_id"]
    ok(client.delete(f"/subjects/one/templates/{template}"))
    ok(client.patch("/subjects/one", json={"name": "Renamed"}))
    assert ok(api.load(gallery, two_walkers))["added"] == 1
    assert api.size(gallery) == (2, 3) and ok(client.get("/subjects/one"))["name"] == "Renamed"


def test_an_import_does_not_give_one_persons_walks_to_a_namesake(api, client, gallery, embedded):
    lines = subject_lines("new", embedded[1, 0]) + subject_lines("two", embedded[1, 1])
    assert_problem(api.load(gallery, as_export(lines)), 409, "subject_conflict", "'two'")
    assert api.size(gallery) == (2, 3)


def test_a_namesake_without_walks_clashes_but_one_with_the_same_walk_does_not(
    api, client, gallery, embedded
):
    file = as_export(subject_lines("7", embedded[2, 0]))
    template = ok(send(client, "/enroll", walk(1), subject_id="7"))["template_id"]
    ok(client.delete(f"/subjects/7/templates/{template}"))
    assert_problem(api.load(gallery, file), 409, "subject_conflict", "'7'")
    ok(send(client, "/enroll", walk(2), subject_id="7"))
    assert ok(api.load(gallery, file))["added"] == 0


def test_a_file_with_one_id_for_two_subjects_is_refused(on_sqlite, gallery, embedded):
    lines = subject_lines("7", embedded[1, 0]) + subject_lines("7", embedded[2, 0])
    assert_problem(on_sqlite.load(gallery, as_export(lines)), 422, "corrupt_file", "twice")


def test_an_import_adds_no_second_template_of_a_walk_that_was_enrolled_again(
    api, client, gallery, two_walkers
):
    template = ok(client.get("/subjects/one/templates"))["templates"][0]["template_id"]
    ok(client.delete(f"/subjects/one/templates/{template}"))
    ok(send(client, "/enroll", walk(1), subject_id="one"))
    ok(api.load(gallery, two_walkers))
    assert api.size(gallery) == (2, 3)


def test_an_empty_gallery_is_moved_too(api, gallery):
    ok(api.client.post("/galleries", json={"name": gallery}))
    assert ok(api.load(f"{gallery}-copy", api.export(gallery)))["added"] == 0
    assert api.size(f"{gallery}-copy") == (0, 0)


def test_a_file_that_an_editor_saved_with_a_bom_and_crlf_is_read(api, gallery, two_walkers):
    saved = b"\xef\xbb\xbf" + two_walkers.replace(b"\n", b"\r\n") + b"\r\n"
    assert ok(api.load(gallery, saved))["added"] == 3


def test_a_cut_or_altered_file_is_refused_with_nothing_written(api, gallery, two_walkers):
    lines = two_walkers.splitlines(keepends=True)
    for damaged in (
        two_walkers[: len(two_walkers) // 2],
        b"".join(lines[:-1]),
        b"".join(lines[:2] + lines[3:]),
        two_walkers.replace(b"First", b"Other"),
        two_walkers + two_walkers,
    ):
        assert_problem(api.load(gallery, damaged), 422, "corrupt_file", "damaged")
    assert_problem(api.client.get(f"/galleries/{gallery}"), 404, "gallery_not_found")


def test_an_export_that_the_gallerys_deletion_overtakes_does_not_pass_for_whole(
    on_sqlite, gallery, embedded
):
    # More than the sockets' buffers hold, so that the export waits for its reader.
    lines = [line for n in range(450) for line in subject_lines(f"s{n}", embedded[1, 0])]
    ok(on_sqlite.load(gallery, as_export(lines)))
    pieces = []
    with on_sqlite.client.stream("GET", f"/galleries/{gallery}/export") as response:
        ok(on_sqlite.client.delete(f"/galleries/{gallery}"))
        with suppress(httpx.TransportError):
            pieces.extend(response.iter_bytes())
    file = b"".join(pieces)
    ended, templates = b'"sha256"' in file[-100:], file.count(b'"type":"template"')
    assert not ended or templates == 450


def test_a_file_of_another_kind_or_a_later_version_is_explained(on_sqlite, gallery, two_walkers):
    for file in (b"", walk(), gzip.compress(two_walkers), two_walkers.decode().encode("utf-16")):
        assert_problem(
            on_sqlite.load(gallery, file), 415, "unsupported_format", "no gallery export"
        )
    later = on_sqlite.load(gallery, as_export([], version=3))
    assert_problem(later, 415, "unsupported_format", "Upgrade")


def encoded(data):
    return base64.b64encode(data).decode()


def filled(template, value):
    """Its embeddings with these two bytes for every number."""
    sizes = {model: len(base64.b64decode(data)) for model, data in template["embeddings"].items()}
    return {"embeddings": {model: encoded(value * (size // 2)) for model, size in sizes.items()}}


NONSENSE = {
    "no subject": lambda t: {"subject_id": "nobody"},
    "frames not packed": lambda t: {"frames": encoded(b"frames")},
    "part of a frame": lambda t: {"frames": encoded(zlib.compress(b"\1" * 100))},
    "short embedding": lambda t: {"embeddings": dict.fromkeys(t["embeddings"], encoded(b"\0\0"))},
    "embedding of NaN": lambda t: filled(t, b"\xff\xff"),
    "huge embedding": lambda t: filled(t, b"\xff\x7b"),
    "time before year 1": lambda t: {"created_at": "0001-01-01T00:00:00+01:00"},
}


@pytest.mark.parametrize("fault", NONSENSE)
def test_nonsense_under_a_right_checksum_is_refused_with_nothing_written(
    api, gallery, embedded, fault
):
    *lines, last = subject_lines("one", embedded[1, 0], embedded[1, 1])
    response = api.load(gallery, as_export([*lines, last | NONSENSE[fault](last)]))
    assert_problem(response, 422, "corrupt_file")
    assert_problem(api.client.get(f"/galleries/{gallery}"), 404, "gallery_not_found")
