"""One walk as normalised frames, or the reason that it cannot be used."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from gaitid.ingest.files import File
from gaitid.ingest.geis import read_gei
from gaitid.ingest.limits import check_frame_count
from gaitid.ingest.quality import Quality, cautions
from gaitid.ingest.reading import read_frames
from gaitid.ingest.refusals import check_rate, refusal
from gaitid.ingest.selection import frame_files
from gaitid_model.arrays import FPS, Frames
from gaitid_model.silhouette import Silhouette, resample, resample_unevenly, split
from gaitid_model.windows import MAX_SPAN


class Walk(NamedTuple):
    frames: Frames
    quality: Quality


def read_walk(files: Sequence[File], fps: float | None = None, *, takes_gei: bool = False) -> Walk:
    """Without `fps`, the rate is the one that the file states, or else the model's."""
    reading = read_frames(frame_files(files))
    if takes_gei and len(reading.outcomes) == 1:
        whole = Quality(frames_received=1, frames_used=1, frames_dropped={}, fps=FPS, warnings=[])
        return Walk(read_gei(reading.files[0].name, reading.last.whole()), whole)
    seconds = () if fps else reading.timing.seconds
    fps = fps or check_rate(reading) or FPS
    usable, dropped = split(reading.outcomes)
    if len(seconds) == len(reading.outcomes):
        kept = [isinstance(outcome, Silhouette) for outcome in reading.outcomes]
        frames = resample_unevenly(usable, list(compress(seconds, kept)))
    else:
        frames = resample(usable, fps)
    check_frame_count(len(frames))
    problem = refusal(reading, usable, dropped, len(frames), fps)
    quality = Quality(
        frames_received=len(reading.outcomes),
        frames_used=0 if problem else min(len(frames), MAX_SPAN),
        frames_dropped=dropped,
        fps=round(fps, 3),
        warnings=[] if problem else cautions(reading, usable, len(frames), fps),
    )
    if problem:
        problem.members["quality"] = quality
        raise problem
    return Walk(frames, quality)
