"""Open a file by its content, whichever format that is."""

import io

from gaitid.errors import Problem, Unsupported
from gaitid.ingest.files import File, decoding, several_sequences
from gaitid.ingest.formats import arrays, bits, images, rle, videos
from gaitid.ingest.formats.contents import Contents
from gaitid.ingest.kinds import ARCHIVES, HEAD_BYTES, Kind, kind_of
from gaitid.ingest.limits import check_frame_count

SMALL_FILE_BYTES = 2**20


def open_file(file: File, companions: int = 1) -> Contents:
    """`companions` counts the files that share the limits, this one among them."""
    with decoding(file):
        # Going back, except within a stream's buffer, sends a compressed tar back to its start.
        data = file.read() if file.size < SMALL_FILE_BYTES else None
        stream = file.open() if data is None else io.BytesIO(data)
        kind = kind_of(stream.read(HEAD_BYTES))
        stream.seek(0)
        match kind:
            case Kind.IMAGE:
                contents = images.read(file, data or file.read(stream))
            case Kind.ARRAY:
                contents = arrays.read(file, stream)
            case Kind.BITS:
                contents = bits.read(file, file.read(stream))
            case Kind.JSON:
                contents = rle.read(file, stream, companions)
            case Kind.MP4 | Kind.AVI | Kind.MATROSKA:
                contents = videos.read(file, file.read(stream), kind)
            case _:
                raise _unreadable(file, kind)
    check_frame_count(contents.frames)
    return contents


def _unreadable(file: File, kind: Kind) -> Problem:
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
