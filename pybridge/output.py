"""Writing files so that none is left half-written and no input is overwritten."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, get_args

from pybridge.errors import InputError, nearest

Format = Literal["csv", "xlsx", "tex", "docx", "sav", "dta", "svg", "png", "pdf", "html"]
DEFAULT_FORMATS: tuple[Format, ...] = ("csv", "svg", "png")


def known_formats(formats: Iterable[str]) -> set[str]:
    wanted = {name.lower().strip(". ") for name in ([formats] if isinstance(formats, str) else formats)}
    if unknown := wanted - set(get_args(Format)):
        raise InputError(f"There is no format '{min(unknown)}'. {nearest(min(unknown), get_args(Format))}")
    return wanted


def write_files(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path] = ()) -> list[Path]:
    """Write all files under temporary names first, and only then give them their own, in order."""
    targets = {folder / name: content for name, content in files.items()}
    existing = [target for target in targets if target.exists()]
    for source in filter(Path.exists, inputs):
        if clash := next((target for target in existing if target.samefile(source)), None):
            raise InputError(f"{clash} is an input and would be overwritten. Choose another output folder.")
    for target in existing:
        _check_replaceable(target)
    staged = {target: target.with_name(f".{secrets.token_hex(4)}.part") for target in targets}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for target, part in staged.items():
            with part.open("xb") as stream:
                if target in existing:  # a confidential list stays as private as its owner made it
                    shutil.copymode(target, part)
                stream.write(targets[target])
                stream.flush()
                os.fsync(stream.fileno())  # a network drive may report a full disk only now
        for target, part in staged.items():
            part.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Free some space, or choose another folder."
        ) from None
    finally:
        for part in filter(Path.exists, staged.values()):
            part.unlink()
    return list(targets)


def _check_replaceable(path: Path) -> None:
    """Windows refuses to replace a file that Excel holds open; find that out before any other is replaced."""
    try:
        path.open("r+b").close()
    except OSError as error:
        raise InputError(
            f"Cannot replace {path}: {error.strerror}. Close it in other programs, or choose another folder."
        ) from None
