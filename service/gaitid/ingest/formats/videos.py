"""Mask videos. FFmpeg is told the container, and may open nothing but the bytes it is given."""

import io
import math
from collections.abc import Iterator
from typing import Any, NoReturn, cast

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream
from av.video.codeccontext import VideoCodecContext
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from gaitid.errors import Unsupported
from gaitid.ingest import limits
from gaitid.ingest.files import File, damaged
from gaitid.ingest.formats.contents import Contents, Pixels, Timing
from gaitid.ingest.kinds import Kind

CONTAINERS = {Kind.MP4: "mp4", Kind.AVI: "avi", Kind.MATROSKA: "matroska"}
# A header may understate the size. Codecs round it up a little.
DECODER_OPTIONS = {"max_pixels": str((limits.MAX_SIDE + 64) ** 2), "err_detect": "crccheck+explode"}
# What an avi states that was written to a pipe.
UNKNOWN_AVI_LENGTH = 2**30
# FFmpeg's own decoders for these drop the alpha channel.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
MAX_OTHER_PACKETS = 50 * limits.MAX_FRAMES


def read(file: File, data: bytes, kind: Kind) -> Contents:
    with _open(data, kind) as container:
        video = _stream(file, container)
        height, width = video.cctx.height, video.cctx.width
        limits.check_picture_size(file.name, height, width)
        times = _frame_times(file, container, video)
        pixels, timing = len(times) * height * width, _timing(video, times)
    return Contents(len(times), pixels, _pictures(file, data, kind), timing, is_video=True)


def _open(data: bytes, kind: Kind) -> InputContainer:
    def refuse(*_: Any) -> NoReturn:
        raise ValueError("it refers to another file")

    return av.open(
        io.BytesIO(data),
        "r",
        CONTAINERS[kind],
        DECODER_OPTIONS,
        container_options={"protocol_whitelist": "none", "max_streams": "16"},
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
        if packet.stream_index == video.index and not packet.is_discard:
            times.append(float(stamp * packet.time_base))
            limits.check_frame_count(len(times))
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and video.time_base:
        stated = float(video.frames % UNKNOWN_AVI_LENGTH * video.time_base)
    if not times or stated > end + 2.5 * end / len(times):
        raise damaged(file, f"it breaks off after {end:.1f} of {stated:.1f} s")
    return sorted(times)


def _timing(video: VideoStream, times: list[float]) -> Timing:
    """From the time stamps, for a recorder may state any rate or none. Pauses are closed up."""
    steps = np.diff(times)
    if not len(steps) or not (usual := float(np.median(steps))):
        return Timing()
    pauses = steps > 5 * usual
    missing = round(steps[pauses].sum() / usual) - int(pauses.sum())
    measured = 1 / float(steps[~pauses].mean())
    # Some containers round time stamps to a millisecond.
    if np.ptp(steps[~pauses]) > 0.0015:
        return Timing(measured, missing, [*np.where(pauses, usual, steps), usual])
    stated = float(video.guessed_rate or 0)
    return Timing(stated if math.isclose(stated, measured, rel_tol=0.01) else measured, missing)


def _pictures(file: File, data: bytes, kind: Kind) -> Iterator[Pixels]:
    with _open(data, kind) as container:
        video = _stream(file, container)
        decoder = _decoder(video)
        frames = (frame for packet in container.demux(video) for frame in decoder.decode(packet))
        stretch, turns = float(video.sample_aspect_ratio or 1), 0
        converter = VideoReformatter()
        for number, frame in enumerate(frames, 1):
            if frame.is_corrupt:
                raise damaged(file, f"frame {number} has errors")
            # Asking a frame for its rotation keeps it in memory until Python next collects cycles.
            if number == 1:
                turns = round(frame.rotation / 90)
            width = max(1, round(frame.width * stretch))
            limits.check_picture_size(file.name, frame.height, max(width, frame.width))
            converted = converter.reformat(frame, width, format=_plain_format(frame), threads=1)
            yield np.rot90(converted.to_ndarray(), turns)


def _decoder(video: VideoStream) -> VideoCodecContext:
    decoder, tags = video.codec_context, {k.lower(): v for k, v in video.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in ALPHA_DECODERS:
        decoder = cast(VideoCodecContext, av.CodecContext.create(ALPHA_DECODERS[decoder.name], "r"))
    decoder.options, decoder.thread_count = dict(DECODER_OPTIONS), 1
    return decoder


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
