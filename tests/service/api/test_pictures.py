from tests.served import assert_problem, ok, send, walk


def template_of(client, subject_id):
    return ok(client.get(f"/subjects/{subject_id}/templates"))["templates"][0]["template_id"]


def test_a_stored_walk_is_drawn_as_its_upload_was_audited_and_never_cached(api, client):
    template = template_of(client, "two")
    response = client.get(f"/subjects/two/templates/{template}/picture")
    assert (
        response.content == send(api.client, "/inspect", walk(2), {"Accept": "image/png"}).content
    )
    assert response.headers["content-type"] == "image/png"
    assert response.headers["cache-control"] == "no-store"
    [entry] = api.audit(request_id=response.headers["x-request-id"])
    assert (entry["action"], entry["subject_id"]) == ("read_subject", "two")
    assert entry["details"] == {"template_id": template, "picture": True}


def test_only_a_template_that_the_subject_still_has_is_drawn(client):
    template = f"templates/{template_of(client, 'two')}"
    assert_problem(client.get(f"/subjects/one/{template}/picture"), 404, "template_not_found")
    ok(client.delete(f"/subjects/two/{template}"))
    assert_problem(client.get(f"/subjects/two/{template}/picture"), 404, "template_not_found")
