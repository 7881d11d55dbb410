"""Decode a sequence's files, within the limits, into a silhouette or a reason for each frame."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gaitid.errors import Unusable
from gaitid.ingest import limits
from gaitid.ingest.files import File, decoding, empty_sequence, several_sequences
from gaitid.ingest.formats import open_file
from gaitid.ingest.formats.contents import Contents, Timing
from gaitid.ingest.geis import is_smear
from gaitid.ingest.masks import mask_of
from gaitid.ingest.names import missing_numbers
from gaitid_model.cutout import Cutout
from gaitid_model.figure import Dropped
from gaitid_model.silhouette import Outcome, Provisional, reduce, settle

BATCH_BYTES = 2**17
# For GEIs among the pictures. Only side views show it, and data sets take their views in turn.
LOOKED_AT = {0, 3, 5, 7, 15, 17}

_Decoded = tuple[int, Cutout, Contents]
"""A picture with its position in the walk and its file's contents."""


class Reading(NamedTuple):
    files: Sequence[File]
    outcomes: list[Outcome]
    timing: Timing
    last: Cutout
    """The picture that was decoded last, as it is."""

    def name(self, position: int) -> str:
        return _frame_name(self.files, position)


def read_frames(files: Sequence[File]) -> Reading:
    """`files` are in the order of time."""
    stored = sorted(files, key=attrgetter("offset"))
    # Fewer files cannot pass the limit on pixels, so they are spared this look at every header.
    if len(files) * limits.MAX_SIDE**2 > limits.MAX_PIXELS:
        limits.check_pixel_count(sum(_open(file, files).pixels for file in stored))
    reduced: dict[int, Provisional] = {}
    waiting: dict[int, Cutout] = {}
    photographs, smears, held = list[int](), list[bool](), 0

    def reduce_waiting() -> None:
        """One step at a time over several small masks keeps its code in the CPU's cache."""
        reduced.update((position, reduce(mask)) for position, mask in waiting.items())
        waiting.clear()

    for position, picture, contents in _pictures(files, stored):
        mask = mask_of(picture, is_video=contents.is_video)
        if position in LOOKED_AT and not contents.is_video:
            is_plain = mask is not None and mask.box.shape != mask.shape
            smears.append(not is_plain and is_smear(picture))
        if mask is None:
            reduced[position] = Dropped.NOT_A_MASK
            photographs.append(position)
            # One or two may be a subtractor warming up. The rest of a colour video is not decoded.
            if len(photographs) > limits.MIN_FRAMES:
                break
            continue
        waiting[position] = mask
        if (held := held + mask.box.nbytes) > BATCH_BYTES:
            reduce_waiting()
            held = 0
    reduce_waiting()
    if not reduced:
        raise empty_sequence()
    if len(reduced) > 1 and 3 * sum(smears) > len(smears):
        raise Unusable(
            "several_sequences",
            "These pictures are gait energy images, each of a whole walk. Give one at a time, "
            "and in a tree each in a folder of its own, as SUBJECT/WALK/gei.png.",
        )
    if len(photographs) > limits.MIN_FRAMES:
        raise not_a_mask(_frame_name(files, photographs[0]))
    names = [file.parts[-1] for file in files]
    timing = contents.timing if len(files) == 1 else Timing(missing=missing_numbers(names))
    return Reading(files, settle([reduced[at] for at in sorted(reduced)]), timing, picture)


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


def _pictures(files: Sequence[File], stored: Sequence[File]) -> Iterator[_Decoded]:
    positions, pixels = {file: position for position, file in enumerate(files)}, 0
    for file in stored:
        contents = _open(file, files)
        with decoding(file):
            for position, found in enumerate(contents.pictures, positions[file]):
                picture = found if isinstance(found, Cutout) else Cutout.of(found)
                # A header may have understated these.
                limits.check_frame_count(position + 1)
                limits.check_pixel_count(pixels := pixels + picture.shape[0] * picture.shape[1])
                if picture.box.dtype.kind == "f" and not np.isfinite(picture.box).all():
                    name = _frame_name(files, position)
                    detail = f"There is NaN or infinity in {name}. Replace it by 0."
                    raise Unusable("bad_array", detail)
                yield position, picture, contents


def _frame_name(files: Sequence[File], position: int) -> str:
    if len(files) > 1 and files[0].name != files[-1].name:
        return repr(files[position].name)
    return f"frame {position + 1} of {files[0].name!r}"
