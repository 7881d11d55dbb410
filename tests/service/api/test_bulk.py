import pytest

from benchmarks.forms import as_tar, as_video, pngs
from gaitid.bench.inputs import as_zip
from tests import walks
from tests.served import assert_problem, ok, send, walk

# The gallery has these walks, so enrolling them needs no model.
KNOWN = {"one/a.npy": walk(1), "one/b.npy": walk(1, 1), "two/a.npy": walk(2)}
on_sqlite_only = pytest.mark.parametrize("api", ["sqlite"], indirect=True)


def bulk(client, files, **fields):
    return send(client, "/enroll/bulk", as_zip(files), **fields)


def counts(answer):
    return answer["enrolled"], answer["duplicates"], answer["failed"]


def test_each_walk_has_its_own_result_and_a_repeat_adds_nothing(api, gallery):
    frames = pngs(walks.raw(1, 0, 16), "001/nm-01/090/001-nm-01-090-{:03d}.png")
    files = frames | {
        "002/broken.npy": walk(2)[:200],
        "002/short.npy": walks.upload(2, frames=5),
        "002/walk.mp4": as_video(walks.raw(2, 0, 16)),
        "002/consent.pdf": b"%PDF",
        "README.txt": b"notes",
        "__MACOSX/002/._walk.mp4": b"\0\5\26\7",
    }
    first = ok(bulk(api.client, files, gallery=gallery))
    assert counts(first) == (2, 0, 2) and first["skipped"] == ["002/consent.pdf"]
    assert [
        (r["path"], r["subject_id"], (r["problem"] or {}).get("code")) for r in first["results"]
    ] == [
        ("001/nm-01/090", "001", None),
        ("002/broken.npy", "002", "corrupt_file"),
        ("002/short.npy", "002", "too_few_frames"),
        ("002/walk.mp4", "002", None),
    ]
    again = ok(bulk(api.client, files, gallery=gallery))
    assert counts(again) == (0, 2, 2) and api.size(gallery) == (2, 2)
    assert again["results"][0]["enrolment"] == first["results"][0]["enrolment"] | {
        "duplicate": True
    }


def test_a_tree_may_be_a_zip_a_tar_or_a_form_and_keeps_names(api, client):
    for response in (
        bulk(client, KNOWN),
        send(client, "/enroll/bulk", as_tar({f"./{name}": data for name, data in KNOWN.items()})),
        client.post("/enroll/bulk", content=as_tar(KNOWN, "w")),
        client.post("/enroll/bulk", files=[("sequence", item) for item in KNOWN.items()]),
    ):
        answer = ok(response)
        assert counts(answer) == (0, 3, 0)
        assert [result["path"] for result in answer["results"]] == list(KNOWN)
    one = ok(client.get("/subjects/one"))
    assert (one["name"], one["metadata"]) == ("First", {"a": 1})


def test_a_single_folder_needs_root_to_say_what_it_is(api, client, gallery):
    wrapped = {f"people/{name}": data for name, data in KNOWN.items()}
    assert_problem(bulk(client, wrapped), 422, "ambiguous_tree", "root to 'people'")
    assert_problem(bulk(client, wrapped, root="peeple"), 422, "empty_sequence", "'peeple'")
    assert counts(ok(bulk(client, wrapped, root="people"))) == (0, 3, 0)
    assert counts(ok(bulk(client, {"two/a.npy": walk(2)}, root="."))) == (0, 1, 0)
    assert api.size(gallery) == (2, 3)


def test_a_folder_whose_name_is_no_id_fails_alone(api, client, gallery):
    names = ["x" * 257, "a\tb", b"caf\xe9".decode(errors="surrogateescape")]
    files = KNOWN | {f"{name}/a.npy": walk() for name in names}
    answer = ok(send(client, "/enroll/bulk", as_tar(files)))
    assert counts(answer) == (0, 3, 3) and api.size(gallery) == (2, 3)
    assert {r["problem"]["code"] for r in answer["results"] if r["problem"]} == {"invalid_field"}


@on_sqlite_only
def test_each_walk_is_reviewed_against_those_before_it(api, gallery):
    files = {"a/1.npy": walk(), "a/2.npy": walk(), "b/1.npy": walk(1, 1)}
    answer = ok(bulk(api.client, files, gallery=gallery))
    first, copy, misfiled = (result["enrolment"] for result in answer["results"])
    assert counts(answer) == (2, 1, 0) and copy["template_id"] == first["template_id"]
    assert misfiled["other_subject"]["subject_id"] == "a"


@on_sqlite_only
def test_an_upload_that_is_no_tree_is_refused_and_makes_no_gallery(api, gallery):
    for upload in (walk(), as_zip({}), as_zip({"one.npy": walk(1), "two.npy": walk(2)})):
        response = api.post("/enroll/bulk", upload, gallery=gallery)
        assert_problem(response, 422, "empty_sequence", "a folder for each subject")
    assert_problem(api.post("/enroll/bulk", as_zip(KNOWN)[:-30]), 422, "corrupt_file")
    assert_problem(api.client.get(f"/galleries/{gallery}"), 404, "gallery_not_found")


@on_sqlite_only
def test_a_tree_of_too_many_files_is_told_to_come_in_parts(api, gallery):
    files = {f"{n % 3}/{n // 90}/{n}.png": b"x" for n in range(12_001)}
    response = bulk(api.client, files, gallery=gallery)
    assert response.status_code == 413 and "parts" in response.json()["detail"]
