"""Mask videos. FFmpeg is told the container, and may open nothing but the bytes it is given."""

import io
import math
from collections.abc import Iterator
from typing import Any, NoReturn

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from gaitid.errors import Unsupported
from gaitid.ingest import limits
from gaitid.ingest.files import File, damaged
from gaitid.ingest.formats.contents import Contents, Pixels
from gaitid.ingest.kinds import Kind

CONTAINERS = {Kind.MP4: "mp4", Kind.AVI: "avi", Kind.MATROSKA: "matroska"}
# A header may understate the size. Codecs round it up a little.
DECODER_OPTIONS = {"max_pixels": str((limits.MAX_SIDE + 64) ** 2), "err_detect": "crccheck+explode"}
MAX_OTHER_PACKETS = 50 * limits.MAX_FRAMES


def read(file: File, data: bytes, kind: Kind) -> Contents:
    with _open(data, kind) as container:
        video = _stream(file, container)
        limits.check_picture_size(file.name, video.height, video.width)
        times = _frame_times(file, container, video)
        pixels, fps = len(times) * video.height * video.width, _rate(video, times)
    return Contents(len(times), pixels, _pictures(file, data, kind), fps, is_video=True)


def _open(data: bytes, kind: Kind) -> InputContainer:
    def refuse(*_: Any) -> NoReturn:
        raise ValueError("it refers to another file")

    return av.open(
        io.BytesIO(data),
        "r",
        CONTAINERS[kind],
        DECODER_OPTIONS,
        container_options={"protocol_whitelist": "none", "max_streams": "16"},
        metadata_errors="replace",
        io_open=refuse,
    )


def _stream(file: File, container: InputContainer) -> VideoStream:
    videos = container.streams.video
    if not videos or videos[0].codec_context is None:
        raise Unsupported(
            "unsupported_format", f"{file.name!r} holds no video that is read. Save it as H.264."
        )
    return videos[0]


def _frame_times(file: File, container: InputContainer, video: VideoStream) -> list[float]:
    """In seconds, from the packets alone. FFmpeg would take a file's early end for the true one."""
    times, end = list[float](), 0.0
    for number, packet in enumerate(container.demux()):
        if number > MAX_OTHER_PACKETS or packet.is_corrupt:
            raise damaged(file, f"it breaks off after {len(times)} frames")
        stamp = packet.dts if packet.pts is None else packet.pts
        if not packet.size or stamp is None:
            continue
        end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream_index == video.index:
            times.append(float(stamp * packet.time_base))
            limits.check_frame_count(len(times))
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and video.time_base:
        stated = float(video.frames * video.time_base)
    if not times or stated > end + 2.5 * end / len(times):
        raise damaged(file, f"it breaks off after {end:.1f} of {stated:.1f} s")
    return sorted(times)


def _rate(video: VideoStream, times: list[float]) -> float | None:
    """From the time stamps, without pauses, for a recorder may state any rate or none."""
    steps = np.diff(times)
    if not len(steps) or not (usual := np.median(steps)):
        return None
    measured = 1 / float(steps[steps < 5 * usual].mean())
    stated = float(video.guessed_rate or 0)
    return stated if math.isclose(stated, measured, rel_tol=0.01) else measured


def _pictures(file: File, data: bytes, kind: Kind) -> Iterator[Pixels]:
    with _open(data, kind) as container:
        video = _stream(file, container)
        video.codec_context.options = dict(DECODER_OPTIONS)
        video.codec_context.thread_count = 1
        stretch, turns = float(video.sample_aspect_ratio or 1), 0
        converter = VideoReformatter()
        for number, frame in enumerate(container.decode(video), 1):
            if frame.is_corrupt:
                raise damaged(file, f"frame {number} has errors")
            # Asking a frame for its rotation keeps it in memory until Python next collects cycles.
            if number == 1:
                turns = round(frame.rotation / 90)
            width = max(1, round(frame.width * stretch))
            limits.check_picture_size(file.name, frame.height, max(width, frame.width))
            converted = converter.reformat(frame, width, format=_plain_format(frame), threads=1)
            yield np.rot90(converted.to_ndarray(), turns)


def _plain_format(frame: VideoFrame) -> str:
    if any(component.is_alpha for component in frame.format.components):
        return "rgba"
    # Nearly every mask video is grey, and three channels take twice the time.
    if frame.format.name in ("yuv420p", "yuvj420p") and all(map(_is_flat, frame.planes[1:])):
        return "gray"
    return "rgb24"


def _is_flat(plane: VideoPlane) -> bool:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    return bool(np.ptp(rows[:, : plane.width]) < 4)
