"""Open a file by its content, whichever format that is."""

import io

from gaitid.errors import Problem, Unsupported
from gaitid.ingest.files import File, decoding, several_sequences
from gaitid.ingest.formats import arrays, bits, images, rle, videos
from gaitid.ingest.formats.contents import Contents
from gaitid.ingest.kinds import ARCHIVES, HEAD_BYTES, Kind, kind_of
from gaitid.ingest.limits import MAX_HELD_BYTES, check_frame_count, check_unpacked_size

READERS = {Kind.IMAGE: images.read, Kind.BITS: bits.read, Kind.JSON: rle.read}


def open_file(file: File) -> Contents:
    with decoding(file):
        # Opened once: a second time would send a compressed tar back to its start.
        stream = io.BufferedReader(file.open())  # type: ignore[type-var]
        kind = kind_of(stream.peek(HEAD_BYTES))
        if kind is Kind.ARRAY:
            contents = arrays.read(file, stream)
        elif kind in READERS or kind in videos.CONTAINERS:
            check_unpacked_size(file.name, file.size, MAX_HELD_BYTES)
            data = stream.read(file.size)
            contents = (
                READERS[kind](file, data) if kind in READERS else videos.read(file, data, kind)
            )
        else:
            raise unreadable(file, kind)
    check_frame_count(contents.frames)
    return contents


def unreadable(file: File, kind: Kind) -> Problem:
    if kind in ARCHIVES:
        return several_sequences(f"the archive {file.name!r} is not alone")
    advice = (
        "is not in a format that is read. Give pictures, a zip or tar.gz of them, an .npy or .npz "
        "array, an mp4, avi or webm video, or COCO RLE as JSON."
    )
    if kind is Kind.PICKLE:
        advice = (
            "is a pickle, and pickles are not read here because they can run code. "
            "Convert it with `gaitid convert FILE --out walk.gait`."
        )
    return Unsupported(
        "unsupported_format", f"{file.name!r} {advice if file.size else 'is empty.'}"
    )
