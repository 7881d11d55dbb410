from base64 import b64encode
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import expect

from benchmarks.harness import as_npy
from gaitid.bench.inputs import as_zip
from gaitid.demo import STRANGER
from gaitid.ingest.quality import Caution
from gaitid_model.figure import Dropped
from scripts.browser import drop
from tests.served import ok, walk
from tests.walks import normalised, raw


def pngs(masks):
    return {f"{at}.png": cv2.imencode(".png", mask)[1].tobytes() for at, mask in enumerate(masks)}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def greys(frame):
    return (255 * frame).ravel().tolist()


def test_a_walker_is_enrolled_identified_and_deleted(console, server, gallery, tmp_path):
    page = console.page
    files = {"first.zip": as_zip(pngs(raw(1))), "stranger.npy": walk(STRANGER)}
    first, stranger = write(tmp_path, files)
    second = write(tmp_path / "second", pngs(raw(1, take=1)))
    console.enter("subjects")
    console.shows("No subjects yet")

    console.go("Enrol")
    with page.expect_file_chooser() as chooser:
        console.button("Choose files").press("Enter")
    chooser.value.set_files(first)
    console.shows("No problems found")
    console.field("Subject id").fill("walker-1")
    page.keyboard.press("Enter")
    console.shows("Enrolled walker-1")

    console.go("Identify")
    drop(page, *second)
    console.shows("Match: walker-1")
    assert console.pixels("A stored walk of walker-1") == greys(normalised(1)[0])
    console.field("Frame").fill("47")
    assert console.pixels("This walk") == greys(normalised(1, take=1)[47])
    assert console.pixels("A stored walk of walker-1") == greys(normalised(1)[47])

    with page.expect_response("**/identify") as response:
        drop(page, stranger)
    console.shows("Unknown", "Nobody enrolled is near enough")
    answer = response.value.json()
    bar, zone = (page.locator(part).bounding_box()["width"] for part in (".bar", ".zone"))
    assert abs(bar / zone - answer["candidates"][0]["distance"] / answer["threshold"]) < 0.02

    console.go("Subjects")
    console.button("walker-1").click()
    console.button("Delete subject").click()
    expect(console.button("Cancel")).to_be_focused()
    console.button("Delete subject").click()
    console.shows("Deleted walker-1", "No subjects yet")
    assert ok(server.client.get(f"/galleries/{gallery}"))["templates"] == 0

    console.go("Identify")
    drop(page, first)
    console.shows("Unknown", "no walk to search")


def test_geis_that_were_not_searched_are_counted_until_the_next_drop(
    console, server, gallery, probe, tmp_path
):
    export = (Path(__file__).parents[1] / "storage/export-2.jsonl").read_bytes()
    assert ok(server.client.post(f"/galleries/{gallery}/import", content=export))["unusable"] == 1
    console.enter("identify", "identify")
    drop(console.page, probe)
    console.shows("1 gait energy image not searched")
    (tmp_path / "empty").mkdir()
    drop(console.page, tmp_path / "empty")
    console.shows("It holds no files", "Drop a walk here")
    expect(console.page.locator(".verdict")).to_have_count(0)


def test_a_refused_upload_says_why_and_stores_nothing(console, server, gallery, tmp_path):
    [still] = write(tmp_path, {"still.npy": as_npy(normalised()[[0] * 20])})
    (tmp_path / "empty").mkdir()
    console.enter("enrol")
    drop(console.page, tmp_path / "empty")
    console.shows("It holds no files")
    drop(console.page, still)
    console.shows("The upload was refused", "the same pose", "Frames sent 20")
    console.field("Subject id").fill("walker-1")
    console.button("Enrol walk").click()
    expect(console.page.locator("form").get_by_role("alert")).to_contain_text("the same pose")
    assert server.client.get(f"/galleries/{gallery}").status_code == 404


def test_a_deep_folder_of_many_frames_is_read_whole_and_plays_on_request(console, tmp_path):
    page = console.page
    write(tmp_path / "walk/camera/masks", pngs(255 * normalised(frames=130)))
    console.enter("enrol")
    drop(page, tmp_path / "walk")
    console.shows("130 files", "Frames used 130", "1 / 130")
    # The browser asks for reduced motion, so nothing has moved yet.
    console.button("Play").click()
    expect(console.field("Frame")).not_to_have_value("0")

    page.reload()
    with page.expect_file_chooser() as chooser:
        console.button("Choose a folder").click()
    page.emulate_media(reduced_motion="no-preference")
    chooser.value.set_files(tmp_path / "walk")
    console.shows("Frames used 130")
    expect(console.field("Frame")).not_to_have_value("0")


def test_a_folder_of_subjects_is_enrolled_with_a_line_for_each_walk(console, tmp_path):
    files = {"one/a.npy": walk(1), "one/b.zip": b"PK\3\4 cut short", "two/a.npy": walk(2)}
    write(tmp_path / "people", files)
    console.enter("enrol", "enroll")
    console.button("Many subjects").click()
    drop(console.page, tmp_path / "people")
    console.shows("2 subjects: one, two")
    console.button("Enrol all").click()
    expect(console.column("Subject id")).to_have_text(["one", "two"])
    console.button("Yes, enrol them").click()
    console.shows("Enrolled 2 walks", "1 walk refused")
    expect(console.column("Subject")).to_have_text(["one", "one", "two"])
    expect(console.column("Outcome")).to_have_text(["Refused", "Enrolled", "Enrolled"])


def test_a_wrapper_is_not_enrolled_as_one_person(console, server, gallery, tmp_path):
    write(tmp_path / "export", {"people/one/a.npy": walk(1), "people/two/a.npy": walk(2)})
    console.enter("enrol", "enroll")
    console.button("Many subjects").click()
    drop(console.page, tmp_path / "export")
    console.shows("2 files")
    console.button("Enrol all").click()
    expect(console.page.get_by_role("alert")).to_contain_text("could be one subject or hold many")
    console.field("Root folder").fill("export/people")
    console.button("Enrol all").click()
    expect(console.column("Subject id")).to_have_text(["one", "two"])
    console.button("Cancel").click()
    expect(console.page.locator("form[aria-busy]")).to_have_count(0)
    assert server.client.get(f"/galleries/{gallery}").status_code == 404


def test_one_grey_frame_is_a_still_and_every_warning_has_words(console, probe):
    grey = np.round(255 * normalised().mean(axis=0)).astype(np.uint8)
    sheet = cv2.imencode(".png", np.hstack([grey, grey, *[0 * grey] * 14]))[1]
    quality = {"frames_received": 1, "frames_used": 1, "fps": 25, "warnings": list(Caution)}
    answer = {
        "picture": f"data:image/png;base64,{b64encode(sheet).decode()}",
        "quality": quality | {"frames_dropped": dict.fromkeys(Dropped, 2)},
    }
    console.page.route("**/inspect", lambda route: route.fulfill(json=answer))
    console.enter("enrol")
    drop(console.page, probe)
    assert console.pixels("This walk") == grey.ravel().tolist()
    expect(console.field("Frame")).to_have_count(0)
    expect(console.page.locator(".notice.warning")).to_have_count(len(Caution))
    text = console.page.locator("main").inner_text()
    assert "This may lower the accuracy" not in text
    assert text.count("2 frames with") == len(Dropped)


def test_a_slow_answer_is_not_shown_for_a_later_walk_or_gallery(console, gallery, store, probe):
    page = console.page
    store("here")
    store("there", into=f"{gallery}-other")
    console.enter("identify", tied=False)
    console.field("Gallery").select_option(gallery)
    held = console.hold("**/identify")

    def search(number):
        drop(page, probe)
        console.wait_until(lambda: len(held) == number)
        console.shows("Identifying")

    search(1)
    console.field("Gallery").select_option(f"{gallery}-other")
    search(2)
    search(3)
    held[2].continue_()
    console.shows("Match: there")
    for earlier in held[:2]:
        console.wait_until(lambda earlier=earlier: earlier.request.failure == "net::ERR_ABORTED")
    page.reload()
    expect(console.field("Gallery")).to_have_value(f"{gallery}-other")


def test_an_enrolment_outlasts_its_screen_but_is_not_shown_on_another(console, probe):
    console.enter("enrol")
    held = console.hold("**/enroll")
    drop(console.page, probe)
    console.shows("Short walk")
    console.field("Subject id").fill("late")
    console.button("Enrol walk").dblclick()
    console.wait_until(lambda: held)
    console.go("Identify")
    with console.page.expect_response("**/enroll") as response:
        held[0].continue_()
    assert (response.value.status, len(held)) == (201, 1)
    expect(console.page.locator("body")).not_to_contain_text("late")
