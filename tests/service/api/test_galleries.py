from urllib.parse import quote

from tests.served import as_export, assert_problem, ok, send, subject_lines, walk


def by_name(api):
    return {found["name"]: found for found in ok(api.client.get("/galleries"))["galleries"]}


def test_a_new_gallery_is_empty_and_listed_and_its_name_is_taken(api, gallery):
    created = api.client.post("/galleries", json={"name": gallery})
    assert created.status_code == 201 and api.size(gallery) == (0, 0)
    assert created.json() == ok(api.client.get(f"/galleries/{gallery}")) == by_name(api)[gallery]
    for name in (gallery, "default"):
        assert_problem(api.client.post("/galleries", json={"name": name}), 409, "gallery_exists")


def test_a_name_may_be_any_text_that_fits_in_a_path(api, gallery):
    name = f"{gallery} é步 50%?"
    path = f"/galleries/{quote(name, safe='')}"
    ok(api.client.post("/galleries", json={"name": name}))
    assert ok(api.client.get(path))["name"] == name
    assert ok(api.client.get("/subjects", params={"gallery": name}))["subjects"] == []
    ok(api.client.delete(path))
    assert name not in by_name(api)


def test_a_bad_name_is_refused(api):
    for name in ("", " ", "a/b", "..", "a\0", "a" * 257, 7, None):
        response = api.client.post("/galleries", json={"name": name})
        assert_problem(response, 422, "invalid_field", "'name'")
    assert_problem(api.client.get("/galleries/a%00"), 422, "invalid_field", "'gallery'")


def test_a_missing_gallery_is_named_and_not_created(api, gallery):
    query = {"gallery": gallery}
    for response in (
        api.client.get(f"/galleries/{gallery}"),
        api.client.delete(f"/galleries/{gallery}"),
        api.client.get(f"/galleries/{gallery}/export"),
        api.client.get("/subjects", params=query),
        api.client.delete("/subjects/one", params=query),
    ):
        assert_problem(response, 404, "gallery_not_found", gallery)
    assert gallery not in by_name(api)


def test_the_default_gallery_is_there_before_its_use_and_after_its_deletion(api, two_walkers):
    for _ in range(2):
        assert "default" in by_name(api) and api.size("default") == (0, 0)
        assert ok(api.client.get("/subjects"))["subjects"] == []
        assert_problem(api.client.delete("/subjects/one"), 404, "subject_not_found")
        assert len(api.export("default").splitlines()) == 2
        ok(api.client.delete("/galleries/default"))
        ok(api.load("default", two_walkers))
        assert ok(api.client.get("/subjects/one"))["templates"] == 2
        ok(api.client.delete("/galleries/default"))


def test_changes_to_a_gallery_leave_the_same_ids_in_another_alone(
    api, client, gallery, two_walkers
):
    other = f"{gallery}-other"
    ok(api.load(other, two_walkers))
    before = api.export(other)
    template = ok(client.get("/subjects/one/templates"))["templates"][0]["template_id"]
    ok(client.delete(f"/subjects/one/templates/{template}"))
    ok(client.patch("/subjects/one", json={"name": "Renamed"}))
    ok(client.post("/subjects/one/merge", json={"source": "two"}))
    ok(client.delete("/subjects/one"))
    ok(api.client.delete(f"/galleries/{gallery}"))
    assert api.export(other) == before


def test_a_gallery_knows_nothing_of_another_or_of_a_deleted_namesake(
    api, client, gallery, two_walkers
):
    ok(api.load(f"{gallery}-other", two_walkers))
    ok(send(client, "/enroll", walk(1), subject_id="one"))  # This loads its index.
    assert api.client.delete(f"/galleries/{gallery}").status_code == 204
    assert gallery not in by_name(api)
    assert ok(send(client, "/enroll", walk(1), subject_id="new"))["warnings"] == []
    assert api.size(gallery) == (1, 1)


def test_a_gallery_of_more_than_one_batch_is_deleted_whole(api, gallery, embedded):
    lines = [line for n in range(501) for line in subject_lines(f"s{n}", embedded[1, 0])]
    assert ok(api.load(gallery, as_export(lines)))["added"] == 501
    assert api.export(gallery, embeddings=False).count(b'"type":"template"') == 501
    ok(api.client.delete(f"/galleries/{gallery}"))
    assert gallery not in by_name(api) and "s500" not in api.dump("subjects")
    erased = api.audit(gallery=gallery, action="delete_gallery")
    assert sum(entry["details"]["templates"] for entry in erased) == 501
