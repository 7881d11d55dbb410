"""Decode a sequence's files, within the limits, into a silhouette or a reason for each frame."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gaitid.errors import Unusable
from gaitid.ingest import limits
from gaitid.ingest.files import File, decoding, empty_sequence, several_sequences
from gaitid.ingest.formats import open_file
from gaitid.ingest.formats.contents import Contents, Pixels, Timing
from gaitid.ingest.masks import to_mask
from gaitid.ingest.names import missing_numbers
from gaitid_model.figure import Dropped
from gaitid_model.silhouette import Outcome, Provisional, reduce, settle


class Reading(NamedTuple):
    files: Sequence[File]
    outcomes: list[Outcome]
    timing: Timing

    def name(self, position: int) -> str:
        return _frame_name(self.files, position)


def read_frames(files: Sequence[File]) -> Reading:
    """`files` are in the order of time."""
    stored = sorted(files, key=attrgetter("offset"))
    # Fewer files cannot pass the limit on pixels, so they are spared this look at every header.
    if len(files) * limits.MAX_SIDE**2 > limits.MAX_PIXELS:
        limits.check_pixel_count(sum(_open(file, files).pixels for file in stored))
    positions = {file: position for position, file in enumerate(files)}
    reduced: dict[int, Provisional] = {}
    pixels, photographs = 0, []
    timing = Timing(missing=missing_numbers([file.parts[-1] for file in files]))
    for file in stored:
        contents = _open(file, files)
        timing = contents.timing if len(files) == 1 else timing
        for position, picture in enumerate(_decode(file, contents), positions[file]):
            # A header may have understated these.
            limits.check_frame_count(position + 1)
            limits.check_pixel_count(pixels := pixels + picture.shape[0] * picture.shape[1])
            if picture.dtype.kind == "f" and not np.isfinite(picture).all():
                name = _frame_name(files, position)
                raise Unusable("bad_array", f"There is NaN or infinity in {name}. Replace it by 0.")
            mask = to_mask(picture, is_video=contents.is_video)
            reduced[position] = Dropped.NOT_A_MASK if mask is None else reduce(mask)
            photographs += [position] * (mask is None)
            # One or two may be a subtractor warming up. The rest of a colour video is not decoded.
            if len(photographs) > limits.MIN_FRAMES:
                raise not_a_mask(_frame_name(files, photographs[0]))
    if not reduced:
        raise empty_sequence()
    return Reading(files, settle([reduced[position] for position in sorted(reduced)]), timing)


def not_a_mask(name: str) -> Unusable:
    return Unusable(
        "not_a_mask",
        f"There is a photograph, not a silhouette, in {name}. Segment the person; give the masks.",
    )


def _open(file: File, files: Sequence[File]) -> Contents:
    contents = open_file(file, len(files))
    if contents.frames > 1 and len(files) > 1:
        raise several_sequences(f"{file.name!r} holds several frames and is not alone")
    limits.check_pixel_count(contents.pixels)
    return contents


def _decode(file: File, contents: Contents) -> Iterator[Pixels]:
    with decoding(file):
        yield from contents.pictures


def _frame_name(files: Sequence[File], position: int) -> str:
    if len(files) > 1 and files[0].name != files[-1].name:
        return repr(files[position].name)
    return f"frame {position + 1} of {files[0].name!r}"
