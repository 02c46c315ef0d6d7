"""A file's bytes and lines, whether it is plain, gzipped or inside a zip archive."""

import gzip
import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from bs4.dammit import UnicodeDammit

from annotation.core.errors import UserError
from annotation.importing import limits

BLOCK = 256 * 1024
# Two ASCII bytes that end at an even offset end a character in UTF-8 and in UTF-16 alike.
WHOLE_CHARACTERS = re.compile(rb"(?s)(?:..)*[\x00-\x7f]{2}|.*")


class _Metered(io.RawIOBase):
    """Counts what is read, for the progress bar and because a gzip file does not state its unpacked size."""

    def __init__(self, stream: Any, source: "Source") -> None:
        self.stream, self.source = stream, source
        source.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.stream.readinto(buffer)
        self.source.position += count
        limits.check_size(self.source.position, limits.UNPACKED_BYTES, "The unpacked file")
        return count


@dataclass
class Source:
    name: str
    opener: Callable[[], Any]
    size: int = 0  # 0: unknown
    path: Path | None = None  # set when the bytes lie on disk as they are
    stated_encoding: str = ""
    position: int = 0

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def share_read(self) -> float:
        return self.position / self.size if self.size else 0.0

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self.opener() as stream:
            yield io.BufferedReader(_Metered(stream, self), BLOCK)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For formats that need to seek."""
        if self.path:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "unpacked"
            with self.binary() as stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            yield path

    @cached_property
    def signature(self) -> bytes:
        with self.binary() as stream:
            return stream.read(16)

    @cached_property
    def encoding(self) -> str:
        if self.stated_encoding:
            return self.stated_encoding
        with self.binary() as stream:
            sample = next((block for block in iter(lambda: stream.read(BLOCK), b"") if not block.isascii()), b" ")
        if len(sample) == BLOCK:
            sample = WHOLE_CHARACTERS.findall(sample)[0]
        return UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The decoded file, past its byte-order mark, with line ends as they are."""
        encoding = self.encoding
        with self.binary() as stream:
            mark = "\ufeff".encode(encoding, errors="ignore")
            if self.signature.startswith(mark):
                stream.read(len(mark))
            yield io.TextIOWrapper(stream, encoding=encoding, newline="")

    def lines(self) -> Iterator[str]:
        number = 0
        with self.text() as text:
            try:
                while line := text.readline(limits.LINE_CHARACTERS):
                    number += 1
                    if len(line) == limits.LINE_CHARACTERS:
                        raise UserError(f"Line {number} is over the limit of {limits.LINE_CHARACTERS:,} characters.")
                    yield line
            except UnicodeDecodeError as error:
                number += error.object[: error.start].count(b"\n") + 1
                raise UserError(
                    f"Line {number} is not valid {self.encoding}. Save the file as UTF-8, or state its encoding."
                ) from None


def sources_of(path: Path, name: str, encoding: str = "") -> list[Source]:
    """The file itself, or the files that it packs."""
    size = path.stat().st_size
    limits.check_size(size, limits.FILE_BYTES, "The file")
    plain = Source(name, lambda: path.open("rb"), size, path, encoding)
    if plain.signature.startswith(b"\x1f\x8b"):
        return [Source(re.sub(r"(?i)\.gz(ip)?$", "", name), lambda: gzip.open(path), stated_encoding=encoding)]
    if plain.signature.startswith(b"PK\x03\x04"):
        return _members(path, encoding) or [plain]
    return [plain]


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(entry.header_offset < 0 for entry in archive.infolist()):
                raise zipfile.BadZipFile("its index is wrong")
            yield archive
    except NotImplementedError:
        raise UserError("The archive is packed in a way that cannot be read here. Unpack it first.") from None


def _members(path: Path, encoding: str) -> list[Source]:
    """A zip archive's files, or none when the archive is a workbook."""

    def opener(name: str) -> Callable[[], IO[bytes]]:
        def open_member() -> IO[bytes]:
            with open_archive(path) as archive:
                return archive.open(name)

        return open_member

    with open_archive(path) as archive:
        entries = archive.infolist()
    if any(entry.filename in ("[Content_Types].xml", "mimetype") for entry in entries):
        return []
    if any(entry.flag_bits & 1 for entry in entries):
        raise UserError("The archive is protected by a password. Unpack it first.")
    limits.check_size(sum(entry.file_size for entry in entries), limits.UNPACKED_BYTES, "The unpacked file")
    return [
        Source(entry.filename, opener(entry.filename), entry.file_size, stated_encoding=encoding)
        for entry in entries
        if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
    ]
