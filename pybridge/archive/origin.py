"""Where bytes come from: a file, a member of a zip, or an upload. Nothing is ever copied to disk."""

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from pybridge.errors import InputError, nearest
from pybridge.text import natural_order

#: In order of preference, for releases that hold the same data in several formats.
SUFFIXES = (".dta", ".sav", ".zsav", ".por", ".parquet", ".xlsx", ".csv", ".tsv")
MAX_UNZIPPED_BYTES = 8_000_000_000
_WAVE_FOLDER = re.compile(r"(?:^|/)(?:w|wave|welle|round)?[-_ ]?(\d+)(?=/)")


@dataclass(frozen=True)
class Upload:
    """A file held in memory."""

    name: str
    content: bytes = field(repr=False)

    @property
    def size(self) -> int:
        return len(self.content)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)


@dataclass(frozen=True)
class DiskFile:
    path: Path
    size: int
    stamp: tuple[int, int, int]

    @classmethod
    def at(cls, path: Path) -> "DiskFile":
        if not path.is_file():
            siblings = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            similar = [name for name in siblings if name.lower().endswith((*SUFFIXES, ".zip", ".toml"))]
            raise InputError(
                f"There is no file {path}. " + (nearest(path.name, similar) if similar else "Check the path.")
            )
        status = path.stat()
        return cls(path.resolve(), status.st_size, (status.st_mtime_ns, status.st_ctime_ns, status.st_ino))

    @property
    def name(self) -> str:
        return self.path.name

    def open(self) -> BinaryIO:
        if DiskFile.at(self.path) != self:
            raise InputError(f"{self.name} has changed since it was opened. Open it again.")
        try:
            return self.path.open("rb")
        except OSError as error:
            raise InputError(f"{self.name} cannot be read ({error.strerror}). Close it in other programs.") from None


@dataclass(frozen=True)
class ZipMember:
    archive: DiskFile | Upload
    member: str
    size: int

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name

    def open(self) -> BinaryIO:
        if self.size > MAX_UNZIPPED_BYTES:
            raise InputError(
                f"{self.name} unzips to over {MAX_UNZIPPED_BYTES // 10**9} GB. Unzip it and open the folder."
            )
        try:
            with self.archive.open() as stream, zipfile.ZipFile(stream) as archive:
                return io.BytesIO(archive.read(self.member))
        except (zipfile.BadZipFile, zlib.error, RuntimeError):
            raise InputError(
                f"{self.archive.name} is damaged, encrypted or packed in an unusual way. Unzip it and open the folder."
            ) from None


Origin = DiskFile | ZipMember | Upload


def origins(location: str | Path | Upload) -> list[Origin]:
    """The data files at a location, in natural order: itself, or those in the folder or zip."""
    found: dict[str, Origin]
    if not isinstance(location, Upload) and (folder := Path(location).expanduser()).is_dir():
        files = set(filter(Path.is_file, folder.rglob("*"))).difference(_saved_results(folder))
        paths = (path.relative_to(folder).as_posix() for path in sorted(files))
        found = {path: DiskFile.at(folder / path) for path in paths if _is_data(path)}
    else:
        file = location if isinstance(location, Upload) else DiskFile.at(Path(location).expanduser())
        if not file.name.lower().endswith(".zip"):
            return [file]
        try:
            with file.open() as stream, zipfile.ZipFile(stream) as archive:
                members = [member for member in archive.infolist() if _is_data(member.filename)]
        except zipfile.BadZipFile:
            raise InputError(f"{file.name} is incomplete or not a zip file. Download it again.") from None
        found = {member.filename: ZipMember(file, member.filename, member.file_size) for member in members}
    if not found:
        raise InputError(f"{name_of(location)} holds no data file. Expected one of {', '.join(SUFFIXES)}.")
    return [found[path] for path in sorted(_in_best_format(list(found)), key=lambda path: natural_order(_stem(path)))]


def path_of(origin: Origin) -> Path | None:
    """The file on disk that holds it; None for an upload."""
    file = origin.archive if isinstance(origin, ZipMember) else origin
    return file.path if isinstance(file, DiskFile) else None


def name_of(location: str | Path | Upload) -> str:
    return location.name if isinstance(location, Upload) else Path(location).resolve().name


def sha256(origin: Origin) -> str:
    with origin.open() as stream:
        return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()


def _saved_results(folder: Path) -> Iterator[Path]:
    """The files that pybridge's own records list, which are no waves."""
    for path in folder.rglob("run*.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):  # somebody else's file
            record = json.loads(path.read_bytes())
            if "pybridge" in record["versions"]:
                yield from (path.parent / name for name in record["files"])


def _is_data(path: str) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(path).parts)
    return path.lower().endswith(SUFFIXES) and not hidden


def _in_best_format(paths: list[str]) -> list[str]:
    """Files of one name hold the same data, unless they lie in the folders of different waves."""
    copies = defaultdict(list)
    for path in paths:
        copies[_stem(path), *_WAVE_FOLDER.findall(path.casefold())].append(path)
    return [path for same in copies.values() for path in same if _rank(path) == min(map(_rank, same))]


def _stem(path: str) -> str:
    return PurePosixPath(path).stem.casefold()


def _rank(path: str) -> int:
    return SUFFIXES.index(PurePosixPath(path).suffix.lower())
