import pytest

from benchmarks.accuracy import casia_b
from tests.served import assert_problem, ok, send, walk


def compare(api, one, other):
    return api.client.post("/compare", files={"sequence": one, "other": other})


def test_a_walk_is_verified_against_the_named_subject_alone(client):
    own = ok(send(client, "/verify", walk(1, 2), subject_id="one"))
    assert own["decision"] == "match" and own["distance"] < own["threshold"]
    other = ok(send(client, "/verify", walk(1, 2), subject_id="two"))
    assert other["decision"] == "no_match" and other["distance"] > other["threshold"]
    [template] = ok(client.get("/subjects/two/templates"))["templates"]
    assert (other["subject_id"], other["template_id"]) == ("two", template["template_id"])


def test_a_subject_who_is_missing_or_has_no_template_is_an_error_and_no_decision(client):
    [template] = ok(client.get("/subjects/two/templates"))["templates"]
    ok(client.delete(f"/subjects/two/templates/{template['template_id']}"))
    assert_problem(send(client, "/verify", walk(2), subject_id="two"), 409, "no_templates")
    assert_problem(send(client, "/verify", walk(2), subject_id="nobody"), 404, "subject_not_found")
    assert_problem(send(client, "/verify", walk(2)), 422, "invalid_field", "'subject_id'")


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_a_comparison_agrees_with_verifying_against_one_template_and_stores_nothing(api, client):
    before = api.dump("subjects", "templates")
    compared = ok(compare(api, walk(2, 1), walk(2)))
    verified = ok(send(client, "/verify", walk(2, 1), subject_id="two"))
    assert compared["decision"] == verified["decision"] == "match"
    for name in ("distance", "threshold"):
        assert compared[name] == pytest.approx(verified[name], rel=0.01)
    assert api.dump("subjects", "templates") == before


def test_a_comparison_says_which_walk_is_missing_or_unusable(on_sqlite):
    assert_problem(compare(on_sqlite, walk(), b"hello"), 415, "unsupported_format", "'other'")
    assert_problem(compare(on_sqlite, b"hello", walk()), 415, "unsupported_format", "'sequence'")
    assert_problem(on_sqlite.post("/compare", walk()), 422, "missing_sequence", "'other'")


def test_real_people_are_told_apart_one_to_one(on_sqlite, gallery, casia):
    def real(subject, condition):
        [(_, sequence)] = casia_b(casia, [subject], [condition], ["090"])
        return sequence

    enrolled = real(102, "nm-01")
    on_sqlite.enroll("102", enrolled, gallery=gallery)
    for subject, decision in ((102, "match"), (101, "no_match")):
        probe = real(subject, "nm-05")
        verified = ok(on_sqlite.post("/verify", probe, subject_id="102", gallery=gallery))
        assert verified["decision"] == decision
    assert ok(compare(on_sqlite, enrolled, probe))["decision"] == "no_match"
