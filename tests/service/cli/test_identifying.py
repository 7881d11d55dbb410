"""One walk at a time, and the subjects that come of it."""

import pytest

from benchmarks.forms import pngs
from tests import walks
from tests.commands import write
from tests.served import walk

MARKUP = "[bold red]x[/] :smile: \u202e歩"


@pytest.fixture
def here(gallery, tmp_path):
    write(tmp_path, {"one.npy": walk(1), "two.npy": walk(2), "text.zip": b"text"})
    return "--gallery", gallery


def test_the_exit_status_tells_a_match_from_a_stranger_and_a_refusal(gaitid, here, tmp_path):
    folder = write(tmp_path / "frames", pngs(walks.raw(frames=16)))
    enrolled = gaitid("enroll", folder, "--subject", "one", "--name", "First", *here)
    assert enrolled.status == 0 and "one has the new template" in enrolled.out
    assert "Used 16 frames (16 read). Warnings: short_sequence." in enrolled.out
    assert "already has" in gaitid("enroll", folder, "--subject", "one", "--normalise", *here).out

    match, stranger = (gaitid("identify", file, *here) for file in ("one.npy", "two.npy"))
    assert (match.status, stranger.status) == (0, 3)
    assert match.out.startswith("Match: one (distance 0.00, threshold") and "First" in match.out
    assert stranger.out.startswith("Unknown (distance")
    same, other = (gaitid("verify", f, "--subject", "one", *here) for f in ("one.npy", "two.npy"))
    assert (same.status, other.status) == (0, 3) and other.out.startswith("No match with one")

    refused = gaitid("identify", "text.zip", *here)
    assert (refused.status, refused.out) == (4, "") and "(unsupported_format)" in refused.err
    assert gaitid("verify", "one.npy", "--subject", "nobody", *here).status == 4
    assert gaitid("identify", "missing.zip", *here).status == 2


def test_json_is_the_services_answer_or_its_problem(gaitid, here, server, gallery):
    [enrolled] = gaitid(
        "enroll", "one.npy", "--subject", "one", "--metadata", '{"a": 1}', "--json", *here
    ).records
    [found] = gaitid("identify", "one.npy", "--json", *here).records
    assert found == server.identify(walk(1), gallery=gallery)
    [candidate] = found["candidates"]
    assert (candidate["template_id"], candidate["metadata"]) == (enrolled["template_id"], {"a": 1})
    [verified] = gaitid("verify", "two.npy", "--subject", "one", "--json", *here).records
    [problem] = gaitid("identify", "text.zip", "--json", *here).records
    assert (verified["decision"], problem["code"]) == ("no_match", "unsupported_format")


def test_an_empty_gallery_and_a_walk_under_the_wrong_id_are_pointed_out(
    gaitid, here, client, gallery
):
    client.create_gallery(gallery)
    empty = gaitid("identify", "one.npy", *here)
    assert empty.status == 3 and "the gallery has no walk to search" in empty.out
    assert not gaitid("enroll", "one.npy", "--subject", "one", *here).err
    assert "it matches one" in gaitid("enroll", "one.npy", "--subject", "two", *here).err


def test_an_unset_variable_in_a_script_does_not_mean_the_default_gallery(gaitid, here, relay):
    for command in (("enroll", "one.npy", "--subject", "a"), ("subjects", "delete", "a", "--yes")):
        run = gaitid(*command, "--gallery", "", "--url", relay.url)
        assert run.status and "is invalid" in run.err and not relay.requests


def test_subjects_are_listed_found_renamed_merged_and_erased(gaitid, here, client, gallery):
    first = client.enroll("one", walk(1), metadata={"site": "north"}, gallery=gallery)
    client.enroll("two?", walk(2), gallery=gallery)
    assert gaitid("subjects", "rename", "two?", "Second", *here).status == 0
    header, *rows = (line.split() for line in gaitid("subjects", "list", *here).out.splitlines())
    assert header[0] == "Subject" and [(r[0], r[-1]) for r in rows] == [
        ("one", "-"),
        ("two?", "Second"),
    ]
    [found] = gaitid("subjects", "search", "SEC", "--json", *here).records
    assert found["subject_id"] == "two?"
    shown = gaitid("subjects", "show", "one", *here).out
    assert '{"site": "north"}' in shown and first.template_id in shown

    assert gaitid("subjects", "merge", "two?", "--into", "one", "--yes", *here).status == 0
    [merged] = gaitid("subjects", "show", "one", "--json", *here).records
    assert merged["name"] == "Second" and len(merged["template_ids"]) == 2
    assert gaitid("subjects", "delete", "one", *here, typed="y\n").status == 0
    assert gaitid("subjects", "list", "--json", *here).records == []
    assert gaitid("subjects", "show", "one", *here).status == 4


@pytest.mark.parametrize("typed", ["", "\n", "n\n"])
def test_nothing_is_erased_without_a_yes(gaitid, here, client, gallery, typed):
    for id in ("one", "two"):
        client.enroll(id, walk(), gallery=gallery)
    for command in (("delete", "one"), ("merge", "one", "--into", "two")):
        run = gaitid("subjects", *command, *here, typed=typed)
        assert run.status == 1 and "'one' (walks: 1)" in run.err
    assert client.gallery(gallery).subjects == 2


def test_users_text_stays_text(gaitid, here, client, gallery):
    metadata = {"note": "\x1b[2J\x9b1m\n"}
    client.enroll(MARKUP.replace("/", ""), walk(), name=MARKUP, metadata=metadata, gallery=gallery)
    commands = [("subjects", "list"), ("subjects", "show", MARKUP.replace("/", ""))]
    for command in (*commands, ("identify", "one.npy")):
        text, [record] = (
            gaitid(*command, *here).out,
            (run := gaitid(*command, "--json", *here)).records,
        )
        assert r"[bold red]x[/] :smile: \u202e歩" in text and text.replace("\n", "").isprintable()
        assert run.out.isascii() and record.get("candidates", [record])[0]["metadata"] == metadata
