import io
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from benchmarks.forms import as_video
from gaitid.errors import Problem
from gaitid.ingest.files import File
from gaitid.ingest.formats import videos
from gaitid.ingest.kinds import Kind
from gaitid_model.silhouette import resample
from tests import walks
from tests.walks import clean, overlap, read

WALK = walks.raw()
KINDS = {"mp4": "libx264", "avi": "mpeg4", "webm": "libvpx"}


def remuxed(data, path, change=lambda stream: None, retime=lambda seconds: seconds, **options):
    with av.open(io.BytesIO(data)) as source, av.open(path, "w", options=options) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        change(stream)
        for packet in source.demux():
            if packet.size:
                base, packet.stream = packet.time_base, stream
                packet.pts, packet.dts = (
                    round(retime(stamp * base) / base) for stamp in (packet.pts, packet.dts)
                )
                output.mux(packet)
    return path.read_bytes()


@pytest.mark.parametrize("container", KINDS)
@pytest.mark.parametrize("fps", [10, Fraction(30000, 1001), 60])
def test_a_videos_own_rate_is_resampled_to_25(container, fps):
    walk = read(as_video(WALK, container, KINDS[container], fps, b="2M"))
    assert walk.quality.fps == pytest.approx(fps, abs=0.001)
    assert overlap(walk.frames, resample(clean(WALK), float(fps))) > 0.99


def test_a_given_rate_wins_over_the_videos():
    np.testing.assert_array_equal(read(as_video(WALK, fps=1), fps=25).frames, clean(WALK))


def test_a_pause_in_a_recording_does_not_lower_its_rate(tmp_path):
    video = as_video(WALK, "webm", "libvpx", 30)
    paused = remuxed(video, tmp_path / "walk.webm", retime=lambda at: at + 3 * (at > 0))
    quality = read(paused).quality
    assert (quality.fps, quality.warnings) == (30, ["gaps"])


def test_a_rate_that_changes_is_followed(tmp_path):
    video = as_video([*WALK[:24], *WALK[24::2]], "webm", "libvpx", b="2M")
    slowed = remuxed(
        video, tmp_path / "walk.webm", retime=lambda at: max(at, 2 * at - Fraction(24, 25))
    )
    shown = [*range(24), *np.arange(24, 48, 2).repeat(2)][:47]
    assert overlap(read(slowed).frames, clean(WALK)[shown]) > 0.99


def test_a_webm_may_hold_the_mask_in_alpha():
    pictures = np.stack([np.full_like(WALK, 90)] * 3 + [WALK], axis=3)
    video = as_video(pictures, "webm", "libvpx-vp9", pixels="yuva420p", deadline="realtime", b="2M")
    assert overlap(read(video).frames, clean(WALK)) > 0.99


def test_an_avi_that_was_written_to_a_pipe_is_whole():
    video = bytearray(as_video(WALK, "avi", "mpeg4", b="2M"))
    struct.pack_into("<I", video, video.index(b"strh") + 40, 2**30)
    assert read(bytes(video)).quality.frames_used == 48


def test_a_video_that_is_stored_on_its_side_is_turned(tmp_path):
    video = as_video(np.ascontiguousarray(np.rot90(WALK, axes=(1, 2))))
    turned = remuxed(video, tmp_path / "walk.mp4", lambda stream: stream.set_display_rotation(-90))
    np.testing.assert_array_equal(read(turned).frames, clean(WALK))


def test_pixels_that_are_not_square_are_made_so():
    narrow = np.ascontiguousarray(WALK[:, :, ::2])
    walk = read(as_video(narrow, **{"x264-params": "sar=2/1"}))
    assert overlap(walk.frames, clean(WALK)) > 0.9


@pytest.mark.parametrize("container", [*KINDS, "mp4 for streaming"])
def test_a_video_that_breaks_off_is_refused(container, tmp_path):
    if container in KINDS:
        video = as_video(WALK, container, KINDS[container])
    else:
        video = remuxed(as_video(WALK), tmp_path / "walk.mp4", movflags="faststart")
    assert read(video).quality.frames_used == 48
    for end in np.linspace(0.1, 0.85, 30):
        with pytest.raises(Problem) as refusal:
            read(video[: int(end * len(video))])
        assert refusal.value.code == "corrupt_file"


def box(name, content):
    return struct.pack(">I4s", 8 + len(content), name) + content


def referring_to(target, video):
    """An mp4 whose track says that its data lies in `target`, as QuickTime's reference films do."""
    path = target.encode() + b"\0" * (len(target) % 2)
    record = bytes(130) + struct.pack(">hh", 1, 1) + bytes(16) + struct.pack(">hH", 2, len(path))
    alias = box(b"alis", bytes(4) + record + path + struct.pack(">hH", -1, 0))
    own = box(b"url ", b"\0\0\0\1")
    data = bytearray(video.replace(own, alias))
    for name in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = data.rindex(name) - 4
        size = int.from_bytes(data[at : at + 4]) + len(alias) - len(own)
        data[at : at + 4] = size.to_bytes(4)
    return bytes(data)


def test_a_video_cannot_make_the_decoder_open_a_file_or_a_url(tmp_path, monkeypatch):
    video = as_video(WALK)
    (tmp_path / "other.mp4").write_bytes(video)
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/other.mp4"
        for target in (url, str(tmp_path / "other.mp4"), "other.mp4"):
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n"
            lists = [playlist.encode(), f"ffconcat version 1.0\nfile '{target}'\n".encode()]
            disguised = [start + text for text in lists for start in (video[:32], b"RIFF1234AVI ")]
            for upload in (*lists, *disguised, referring_to(target, video), target.encode()):
                with pytest.raises(Problem) as refusal:
                    read({"walk.m3u8": upload})
                assert refusal.value.code in ("unsupported_format", "corrupt_file")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_not_even_a_container_that_is_made_to_open_files_can(tmp_path, monkeypatch):
    (tmp_path / "other.mp4").write_bytes(as_video(WALK))
    monkeypatch.chdir(tmp_path)
    playlist = b"ffconcat version 1.0\nfile other.mp4\n"
    with av.open(io.BytesIO(playlist), format="concat") as unguarded:
        assert len(list(unguarded.decode())) == 48
    monkeypatch.setitem(videos.CONTAINERS, Kind.MP4, "concat")
    with pytest.raises(av.FFmpegError):
        videos.read(File.of("upload", playlist), playlist, Kind.MP4)


def test_a_videos_tags_need_not_be_utf_8():
    video = as_video(walks.raw(), "webm", "libvpx-vp9", lossless="1")
    assert b"Lavf" in video
    assert len(walks.read(video.replace(b"Lavf", b"L\xe9\xfff")).frames) == 48
