"""What a file is, by its first bytes."""

import re
from enum import Enum, auto

HEAD_BYTES = 512


class Kind(Enum):
    ZIP = auto()
    GZIP = auto()
    TAR = auto()
    OTHER_ARCHIVE = auto()
    ARRAY = auto()
    BITS = auto()
    IMAGE = auto()
    MP4 = auto()
    AVI = auto()
    MATROSKA = auto()
    JSON = auto()
    PICKLE = auto()
    UNKNOWN = auto()


ARCHIVES = {Kind.ZIP, Kind.GZIP, Kind.TAR, Kind.OTHER_ARCHIVE}
SIGNATURES = {
    Kind.ZIP: rb"PK(\x03\x04|\x05\x06)",
    Kind.GZIP: rb"\x1f\x8b",
    Kind.OTHER_ARCHIVE: rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    # A tar begins with a file's name, which may look like any of the signatures below.
    Kind.TAR: rb".{257}ustar",
    Kind.ARRAY: rb"\x93NUMPY",
    Kind.BITS: rb"GAITBIT",
    Kind.IMAGE: rb"\x89PNG|\xff\xd8\xff|BM|P[1-6f]\s|RIFF....WEBP|II[*+]\0|MM\0[*+]|GIF8",
    Kind.MP4: rb"....(ftyp|moov|mdat|wide)",
    Kind.AVI: rb"RIFF....AVI ",
    Kind.MATROSKA: rb"\x1a\x45\xdf\xa3",
    Kind.JSON: rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*[\[{]",
    Kind.PICKLE: rb"\x80[\x02-\x05]|(\(lp\d\n)?cnumpy",
}
_ANY = re.compile(
    b"|".join(b"(?P<%s>%s)" % (kind.name.encode(), start) for kind, start in SIGNATURES.items()),
    re.DOTALL,
)


def kind_of(head: bytes) -> Kind:
    found = _ANY.match(head[:HEAD_BYTES])
    return Kind[found.lastgroup] if found and found.lastgroup else Kind.UNKNOWN
