"""The record that is saved with a result. By its hashes, a later save tells the result's files from the user's."""

import hashlib
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

import pybridge
from pybridge.archive import Dataset
from pybridge.output import write_files

_LIBRARIES = ("numpy", "scipy", "pandas", "pyreadstat", "numba", "scikit-learn", "lightgbm")


class Record(BaseModel):
    #: The name of the result's main table.
    analysis: str
    simulated: bool
    #: Of each input.
    sha256: dict[str, str]
    versions: dict[str, str]
    notes: tuple[str, ...]
    #: Each saved file's SHA-256.
    files: dict[str, str]

    @classmethod
    def of(cls, analysis: str, inputs: list[Dataset], notes: tuple[str, ...], files: Mapping[str, bytes]) -> "Record":
        ours = {"pybridge": pybridge.__version__, "python": platform.python_version()}
        return cls(
            analysis=analysis,
            simulated=any(data.simulated for data in inputs),
            sha256=_fingerprints(inputs),
            versions=ours | {name: version(name) for name in _LIBRARIES},
            notes=notes,
            files={name: _digest(content) for name, content in files.items()},
        )

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """None if there is no such file, or it is damaged or not ours."""
        try:
            return cls.model_validate_json(path.read_bytes()) if path.is_file() else None
        except ValidationError:
            return None

    def untouched(self, folder: Path) -> list[Path]:
        """Its files that are still as they were saved."""
        listed = (path for path in folder.iterdir() if path.name in self.files and path.is_file())
        return [path for path in listed if _digest(path.read_bytes()) == self.files[path.name]]


def tag_for(folder: Path, analysis: str) -> str:
    """What follows "run" and "rerun" in the files' names: nothing, unless another analysis shares the folder."""
    first = Record.read(folder / "run.json")
    free = first.analysis == analysis if first else not (folder / "run.json").exists()
    return "" if free and not (folder / f"run_{analysis}.json").exists() else f"_{analysis}"


def earlier_files(record_file: Path) -> list[Path]:
    record = Record.read(record_file)
    return [*record.untouched(record_file.parent), record_file] if record else []


def replace_result(folder: Path, files: Mapping[str, bytes], earlier: list[Path], inputs: list[Path]) -> list[Path]:
    """Put `files` in the place of the `earlier` ones. Any other file in their way is kept under a new name."""
    kept = {}
    for name, content in files.items():
        path = folder / name
        if path.is_file() and path not in earlier and (theirs := path.read_bytes()) != content:
            copies = (path.with_stem(f"{path.stem}_kept_{number}") for number in count(1))
            kept[next(copy for copy in copies if not copy.exists()).name] = theirs
    written = write_files(folder, {**kept, **files}, inputs)
    for path in set(earlier) - set(written):
        if not any(map(path.samefile, filter(Path.exists, inputs))):
            path.unlink()
    return written


def changes(study_file: Path, inputs: list[Dataset]) -> list[str]:
    """For a saved study that is run again: notes on what is no longer as it was."""
    record = Record.read(study_file.with_name(study_file.stem.removeprefix("re") + ".json"))
    if not record or study_file.name not in record.files:
        return []
    now, then = (
        _fingerprints(inputs) | {study_file.name: _digest(study_file.read_bytes())},
        record.sha256 | record.files,
    )
    changed = [name for name, digest in now.items() if then.get(name, digest) != digest]
    return [f"{name} has changed since the first result was saved, so this one may differ." for name in changed]


def _fingerprints(inputs: Iterable[Dataset]) -> dict[str, str]:
    return {name: digest for data in inputs for name, digest in data.fingerprint().items()}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
