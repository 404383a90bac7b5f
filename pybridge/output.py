"""Writing files so that none is left half-written and no input is overwritten."""

import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

from pybridge.errors import InputError


def write_files(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path] = ()) -> list[Path]:
    """Write all files under temporary names first, and only then give them their own."""
    targets = {folder / name: content for name, content in files.items()}
    existing = [target for target in targets if target.exists()]
    for source in filter(Path.exists, inputs):
        if clash := next((target for target in existing if target.samefile(source)), None):
            raise InputError(f"{clash} is an input and would be overwritten. Choose another output folder.")
    staged = {target: target.with_name(f".{target.name}.{secrets.token_hex(4)}.part") for target in targets}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for target in existing:  # a file that is open in Excel fails here, before any other is replaced
            target.open("ab").close()
        for target, content in targets.items():
            staged[target].write_bytes(content)
        for target, part in staged.items():
            part.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Free some space, close its files in other programs, or "
            "choose another folder."
        ) from None
    finally:
        for part in filter(Path.exists, staged.values()):
            part.unlink()
    return list(targets)
