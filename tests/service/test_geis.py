"""The GEI model over HTTP, and what becomes of its templates under a model that needs frames."""

import base64

import cv2
import numpy as np
import pytest

from benchmarks import accuracy
from gaitid.bench.served import running
from gaitid_model.gei import gei
from tests import walks
from tests.served import Served, assert_problem, lines_of, ok, serving
from tests.walks import upload


def grey(walker, take=0):
    return np.round(255 * gei(walks.normalised(walker, take))).astype(np.uint8)


def picture(walker, take=0):
    return cv2.imencode(".png", grey(walker, take))[1].tobytes()


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    with running(tmp_path_factory.mktemp("light"), model="dcrm", decoders=1) as server:
        yield Served(**vars(server), database_url="")


def test_a_gei_and_its_walk_find_each_other(light, gallery):
    light.enroll("by-gei", picture(1), gallery=gallery)
    light.enroll("by-walk", upload(2), gallery=gallery)
    for probe, subject_id in ((upload(1), "by-gei"), (picture(2), "by-walk")):
        answer = light.identify(probe, gallery=gallery)
        assert (answer["subject_id"], answer["unusable_templates"]) == (subject_id, 0)
        assert answer["candidates"][0]["distance"] < 0.05 * answer["threshold"]
    assert light.enroll("by-gei", picture(1), gallery=gallery)["duplicate"]


def test_the_preview_of_a_gei_is_that_gei(light):
    data = base64.b64decode(ok(light.post("/inspect", picture(1)))["picture"].partition(",")[2])
    sheet = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    np.testing.assert_array_equal(sheet[:, :88], np.hstack([grey(1)] * 2))
    assert not sheet[:, 88:].any()


def test_it_identifies_real_people_that_it_never_saw(light, casia, gallery):
    def side(subjects, names, views):
        return accuracy.casia_b(casia, subjects, names, views)

    accuracy.enroll(light, gallery, side(range(100, 113), ["nm-01"], accuracy.ENROLLED_VIEWS))
    known = accuracy.score(light, gallery, side(range(100, 113), ["nm-05"], ["054", "126"]))
    strangers = accuracy.score(light, gallery, side(range(113, 125), ["nm-05"], ["090", "126"]))
    assert known["first"] >= 24 and known["match"] >= 13 and not known["wrong_match"]
    assert strangers["wrong_match"] <= 1


def test_a_model_that_needs_frames_keeps_geis_and_says_it_cannot_use_them(
    light, gallery, tmp_path, database_url
):
    for subject_id, sequence in (("gei", picture(1)), ("both", picture(2)), ("both", upload(2))):
        light.enroll(subject_id, sequence, gallery=gallery)
    with serving(tmp_path, database_url) as server:
        imported = ok(server.load("default", light.export(gallery, embeddings=True)))
        assert (imported["added"], imported["to_embed"], imported["unusable"]) == (3, 1, 2)
        answer = server.identify(upload(1))
        assert [candidate["subject_id"] for candidate in answer["candidates"]] == ["both"]
        assert answer["unusable_templates"] == 2
        verdict = ok(server.post("/verify", upload(2), subject_id="both"))
        assert (verdict["decision"], verdict["unusable_templates"]) == ("match", 1)
        refused = server.post("/verify", upload(1), subject_id="gei")
        assert_problem(refused, 409, "no_templates", "only GEIs")
        assert_problem(server.post("/identify", picture(1)), 422, "too_few_frames", "dcrm")
        listed = ok(server.client.get("/subjects/both/templates"))["templates"]
        assert [template["is_gei"] for template in listed] == [True, False]
        report = ok(server.client.get("/check"))
        sizes = {"templates": 3, "indexed": 1, "waiting": 0, "unusable": 2}
        assert report["ok"] and sizes.items() <= report["galleries"][0].items()
        kept, sent = (
            server.export("default", embeddings=False),
            light.export(gallery, embeddings=False),
        )
        assert lines_of(kept) == lines_of(sent)
    with running(tmp_path, model="dcrm", database_url=database_url) as server:
        assert server.identify(upload(1))["subject_id"] == "gei"
