"""List the files in a zip, tar or gzip. Nothing is written to disk, and no link is followed."""

import io
import stat
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO, cast

from zlib_ng.gzip_ng import GzipNGFile

from gaitid.errors import Unsupported, Unusable
from gaitid.ingest import limits
from gaitid.ingest.files import File, damaged, decoding
from gaitid.ingest.kinds import HEAD_BYTES, Kind, kind_of

ZIP_ENTRY_MAGIC = b"PK\x01\x02"
ZIP_UTF8_FLAG = 0x800
CHUNK_BYTES = 2**18
MAX_TAR_HEADER_BYTES = 2**14
MAX_TAR_ATTRIBUTES = 64
# Looking at each kind of side file unpacks it once more.
MAX_TAR_PASSES = 8


def unpack(archive: File) -> list[File]:
    if archive.kind is Kind.OTHER_ARCHIVE:
        raise _unusual_compression(archive)
    data = archive.read()
    with decoding(archive):
        if archive.kind is Kind.ZIP:
            return _zip(archive, data)
        if archive.kind is Kind.TAR:
            return _tar(archive, partial(io.BytesIO, data))

        def inflate() -> IO[bytes]:
            # Only unpacking tells a gzip's size, and zlib is 20 times slower on flat pictures.
            return cast(IO[bytes], GzipNGFile(fileobj=io.BytesIO(data)))

        if kind_of(inflate().read(HEAD_BYTES)) is Kind.TAR:
            return _tar(archive, inflate)
        return [File(archive.name, _skip_to_end(archive, inflate()), inflate)]


def _zip(file: File, data: bytes) -> list[File]:
    limits.check_file_count(file.name, data.count(ZIP_ENTRY_MAGIC))
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
    if any(member.flag_bits & 1 for member in members):
        raise Unusable(
            "encrypted_archive", f"{file.name!r} is encrypted. Pack it without a password."
        )
    # Python bounds what one read unpacks only for these two.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise _unusual_compression(file)
    limits.check_unpacked_size(file.name, sum(member.file_size for member in members))
    return [
        _link(_name(m))
        if stat.S_ISLNK(m.external_attr >> 16)
        else File(_name(m), m.file_size, partial(archive.open, m))
        for m in members
    ]


def _name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so. Other bytes are kept, as `tarfile` does."""
    if member.flag_bits & ZIP_UTF8_FLAG or member.filename != member.orig_filename:
        return member.filename
    return member.filename.encode("cp437").decode(errors="surrogateescape")


def _tar(file: File, start: Callable[[], IO[bytes]]) -> list[File]:
    stream = _TarStream(file, start)
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream))
    files = []
    for count, member in enumerate(archive, 1):
        limits.check_file_count(file.name, count)
        limits.check_unpacked_size(file.name, member.offset_data + member.size)
        if len(member.pax_headers) > MAX_TAR_ATTRIBUTES or member.size < 0:
            raise damaged(file, "a header is too long")
        if member.isreg() and not member.issparse():
            extract = cast(Callable[[], IO[bytes]], partial(archive.extractfile, member))
            files.append(File(member.name, member.size, extract, member.offset))
        elif not member.isdir():
            files.append(_link(member.name))
    # `tarfile` takes a missing or broken header for the end.
    if stream.last_header != bytes(tarfile.BLOCKSIZE):
        raise damaged(file, f"it breaks off after {len(files)} files")
    stream.end_listing()
    return files


class _TarStream:
    """Bounds the headers, which `tarfile` would hold at any length, and can go back."""

    def __init__(self, file: File, start: Callable[[], IO[bytes]]) -> None:
        self._file, self._start, self._stream = file, start, start()
        self._room_for_headers: int | None = 4096 * limits.MAX_FILES
        self._passed, self.last_header = 0, b""

    def end_listing(self) -> None:
        self._room_for_headers = None
        _skip_to_end(self._file, self._stream)  # That is where gzip's checksum is.

    def read(self, size: int) -> bytes:
        if self._room_for_headers is None:
            return self._stream.read(size)
        self._room_for_headers -= size
        if not 0 <= size <= MAX_TAR_HEADER_BYTES or self._room_for_headers < 0:
            raise damaged(self._file, "a header is too long")
        self.last_header = self._stream.read(size)
        return self.last_header

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, position: int) -> None:
        # zlib-ng loses its place if it is rewound in the middle of a stream.
        if position < self.tell():
            self._passed += self.tell()
            limits.check_unpacked_size(self._file.name, self._passed // MAX_TAR_PASSES)
            self._stream = self._start()
        self._stream.seek(position)

    def seekable(self) -> bool:
        return True


def _skip_to_end(file: File, stream: IO[bytes]) -> int:
    while stream.read(CHUNK_BYTES):
        limits.check_unpacked_size(file.name, stream.tell())
    return stream.tell()


def _link(name: str) -> File:
    def refuse() -> IO[bytes]:
        raise Unsupported(
            "unsupported_format", f"{name!r} is a link or special file. Pack the frames themselves."
        )

    return File(name, 0, refuse)


def _unusual_compression(file: File) -> Unsupported:
    return Unsupported(
        "unsupported_format",
        f"{file.name!r} uses an unusual compression. Pack it as a zip with Deflate, or a tar.gz.",
    )
