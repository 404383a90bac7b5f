"""Where bytes come from: a file, a member of a zip, or an upload. Nothing is ever copied to disk."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from pybridge.errors import InputError, listing, nearest
from pybridge.guessing.copies import find_copies, is_download
from pybridge.text import natural_order

#: In order of preference, for releases that hold the same data in several formats.
SUFFIXES = (".dta", ".sav", ".zsav", ".por", ".parquet", ".xlsx", ".csv", ".tsv")
MAX_UNZIPPED_BYTES = 8_000_000_000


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
    """A file on disk, with the size and time stamps by which a later change is noticed."""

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
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
            raise InputError(
                f"{self.archive.name} is damaged, encrypted or packed in an unusual way. Unzip it and open the folder."
            ) from None


Origin = DiskFile | ZipMember | Upload


def origins(location: str | Path | Upload) -> list[Origin]:
    """The data files at a location, in natural order: itself, or those in the folder or zip."""
    return origins_with_remarks(location)[0]


def origins_with_remarks(location: str | Path | Upload) -> tuple[list[Origin], list[str]]:
    """List the data files at a location, with a sentence on those that are left out as copies, if there are any."""
    found: Mapping[str, Origin]
    if not isinstance(location, Upload) and (folder := Path(location).expanduser()).is_dir():
        found = _in_folder(folder)
    else:
        file = location if isinstance(location, Upload) else DiskFile.at(Path(location).expanduser())
        if not file.name.lower().endswith(".zip"):
            return [file], []
        found = _in_zip(file)
    if not found:
        raise InputError(f"{name_of(location)} holds no data file. Expected one of {', '.join(SUFFIXES)}.")

    left_out = find_copies(list(found), SUFFIXES)
    kept: list[Origin] = [found[path] for path in found if path not in left_out]
    kept.sort(key=lambda origin: natural_order(PurePosixPath(origin.name).stem))
    if not left_out:
        return kept, []
    originals = listing(dict.fromkeys(guess.value for guess in left_out.values()), 3)
    conclusion = f"{originals} is read and {listing(left_out, 3)} left out as the same data"
    return kept, [next(iter(left_out.values())).note(conclusion)]


def _in_folder(folder: Path) -> dict[str, DiskFile]:
    files = set(filter(Path.is_file, folder.rglob("*"))).difference(_saved_results(folder))
    paths = (path.relative_to(folder).as_posix() for path in sorted(files))
    return {path: DiskFile.at(folder / path) for path in paths if _is_data(path)}


def _in_zip(file: DiskFile | Upload) -> dict[str, ZipMember]:
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            members = [member for member in archive.infolist() if _is_data(member.filename)]
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(f"{file.name} is incomplete or not a zip file. Download it again.") from None
    return {member.filename: ZipMember(file, member.filename, member.file_size) for member in members}


def path_of(origin: Origin) -> Path | None:
    """The file on disk that holds it; None for an upload."""
    file = origin.archive if isinstance(origin, ZipMember) else origin
    return file.path if isinstance(file, DiskFile) else None


def relative_path(path: str, folder: Path) -> str:
    """A full path as a file saved in `folder` should name it, so that a project can be moved or deposited.

    It stays whole if the two have only the root or the home folder in common, since they then do not move together.
    """
    target = Path(path)
    if not target.is_absolute():
        return path
    folder = folder.resolve()
    shared = next((parent for parent in (folder, *folder.parents) if target.is_relative_to(parent)), None)
    home = Path(os.path.expanduser("~"))  # noqa: PTH111, since pathlib raises an error where there is no home
    if shared is None or shared == shared.parent or (shared != folder and home.is_relative_to(shared)):
        return path
    return Path(os.path.relpath(target, folder)).as_posix()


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
    parts = PurePosixPath(path).parts
    is_hidden = any(part.startswith((".", "~$", "__MACOSX", "pybridge_unfinished_save")) for part in parts)
    return path.lower().endswith(SUFFIXES) and not is_hidden and not is_download(parts[-1])
