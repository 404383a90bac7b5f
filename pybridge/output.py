"""Writing files so that none is left half-written and no input is overwritten."""

import filecmp
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal, get_args

from pybridge.errors import InputError, nearest

Format = Literal["csv", "xlsx", "tex", "docx", "sav", "dta", "svg", "png", "pdf", "html"]
DEFAULT_FORMATS: tuple[Format, ...] = ("csv", "svg", "png")
#: A file's bytes, whole or piece by piece.
Content = bytes | Iterable[bytes]

_LOCK = ".pybridge.lock"
#: The folder of files that are still being written.
_STAGING = ".pybridge.part"
#: The same folder once all of its files are whole, until each has been moved to its place.
_READY = "pybridge_unfinished_save"
_LONGEST_WAIT_SECONDS = 600


def known_formats(formats: Iterable[str]) -> set[str]:
    wanted = {name.lower().strip(". ") for name in ([formats] if isinstance(formats, str) else formats)}
    if unknown := wanted - set(get_args(Format)):
        raise InputError(f"There is no format '{min(unknown)}'. {nearest(min(unknown), get_args(Format))}")
    return wanted


def write_files(folder: Path, files: Mapping[str, Content], inputs: Iterable[Path] = ()) -> list[Path]:
    """Write these files, all or none, in place of any of the same name."""
    with saving_to(folder):
        written = stage(folder, files.items(), list(inputs))
        commit(folder, replaceable=written)
    return written


@contextmanager
def saving_to(folder: Path) -> Iterator[None]:
    """Let one save at a time into a folder, and first finish or clear away what a killed one left there."""
    from filelock import FileLock, Timeout

    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=_LONGEST_WAIT_SECONDS):
            try:
                shutil.rmtree(folder / _STAGING, ignore_errors=True)
                _move_into_place(folder, replaceable=())
                yield
            finally:
                shutil.rmtree(folder / _STAGING, ignore_errors=True)
                with suppress(OSError):  # filelock tries again if its file vanishes, and on Windows removes it itself
                    (folder / _LOCK).unlink()
    except Timeout:
        raise InputError(f"Another run is still saving to {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Free some space, or choose another folder."
        ) from None
    except InputError:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
        raise


def stage(folder: Path, files: Iterable[tuple[str, Content]], inputs: list[Path]) -> list[Path]:
    """Write each file in full, out of sight. Nothing in the folder changes yet. Gives the paths that they will have."""
    (folder / _STAGING).mkdir()
    targets = []
    for name, content in files:
        target = folder / name
        if is_among(target, inputs):
            raise InputError(f"{target} is an input and would be overwritten. Choose another output folder.")
        if target.exists():
            _check_replaceable(target)
        with (folder / _STAGING / name).open("wb") as stream:
            if target.exists():
                shutil.copymode(target, stream.name)  # a confidential list stays as private as its owner made it
            stream.writelines(pieces(content))
            stream.flush()
            os.fsync(stream.fileno())  # a network drive may report a full disk only now
        targets.append(target)
    return list(dict.fromkeys(targets))


def commit(folder: Path, *, replaceable: Collection[Path] = (), outdated: Collection[Path] = ()) -> None:
    """Give the staged files their places. Any file in the way that is not `replaceable` is kept under a new name.

    The `outdated` files go before the first new one comes, so that the folder never holds parts of two results.
    """
    for path in outdated:
        _check_replaceable(path)
    to_remove = list(outdated)

    def finish() -> None:
        if (folder / _STAGING).exists():
            (folder / _STAGING).rename(folder / _READY)
        while to_remove:
            to_remove[0].unlink(missing_ok=True)
            del to_remove[0]
        _move_into_place(folder, replaceable)

    try:
        finish()
    except KeyboardInterrupt:  # this takes a moment, and stopping now would leave neither result whole
        finish()
        raise


def _move_into_place(folder: Path, replaceable: Collection[Path]) -> None:
    if not (folder / _READY).is_dir():
        return
    for ready in sorted((folder / _READY).iterdir()):
        target = folder / ready.name
        if target.is_file() and target not in replaceable and not filecmp.cmp(ready, target, shallow=False):
            copies = (target.with_stem(f"{target.stem}_kept_{number}") for number in count(1))
            target.rename(next(copy for copy in copies if not copy.exists()))
        ready.replace(target)
    (folder / _READY).rmdir()


def pieces(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else content


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether a path leads to one of the other files, under whatever name."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def _check_replaceable(path: Path) -> None:
    """Windows refuses to replace a file that Excel holds open; find that out before any other is replaced."""
    try:
        path.open("r+b").close()
    except OSError as error:
        raise InputError(
            f"Cannot replace {path}: {error.strerror}. Close it in other programs, or choose another folder."
        ) from None
