"""The record that is saved with a result. By its hashes, a later save tells the result's files from the user's."""

import hashlib
import platform
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, ValidationError

import pybridge
from pybridge.archive import Dataset
from pybridge.output import Content, pieces

_LIBRARIES = ("numpy", "scipy", "pandas", "pyreadstat", "numba", "scikit-learn", "lightgbm")


class Record(BaseModel):
    """What run.json holds."""

    #: The name of the result's main table.
    analysis: str
    simulated: bool
    #: Each input's SHA-256.
    sha256: dict[str, str]
    versions: dict[str, str]
    notes: tuple[str, ...]
    #: Each saved file's SHA-256.
    files: dict[str, str]

    @classmethod
    def of(cls, analysis: str, inputs: list[Dataset], notes: tuple[str, ...], digests: dict[str, str]) -> "Record":
        ours = {"pybridge": pybridge.__version__, "python": platform.python_version()}
        return cls(
            analysis=analysis,
            simulated=any(data.simulated for data in inputs),
            sha256=_fingerprints(inputs),
            versions=ours | {name: version(name) for name in _LIBRARIES},
            notes=notes,
            files=digests,
        )

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """Read a record. Give None if the file is absent, damaged or not pybridge's."""
        try:
            return cls.model_validate_json(path.read_bytes()) if path.is_file() else None
        except ValidationError:
            return None

    def untouched(self, folder: Path) -> list[Path]:
        """List the saved files that are still as they were written."""
        listed = (path for path in folder.iterdir() if path.name in self.files and path.is_file())
        return [path for path in listed if _digest(path) == self.files[path.name]]


def tag_for(folder: Path, analysis: str) -> str:
    """Give what follows "run" and "rerun" in the files' names: nothing, unless another analysis shares the folder."""
    first = Record.read(folder / "run.json")
    free = first.analysis == analysis if first else not (folder / "run.json").exists()
    return "" if free and not (folder / f"run_{analysis}.json").exists() else f"_{analysis}"


def earlier_files(record_file: Path) -> list[Path]:
    record = Record.read(record_file)
    return [*record.untouched(record_file.parent), record_file] if record else []


def with_digest(name: str, content: Content, digests: dict[str, str]) -> Iterator[bytes]:
    """Pass on the content's pieces, and then put its SHA-256 into `digests`."""
    digest = hashlib.sha256()
    for piece in pieces(content):
        digest.update(piece)
        yield piece
    digests[name] = digest.hexdigest()


def changes(study_file: Path, inputs: list[Dataset]) -> list[str]:
    """Say which inputs of a saved study have changed since its result was saved."""
    record = Record.read(study_file.with_name(study_file.stem.removeprefix("re") + ".json"))
    if not record or study_file.name not in record.files:
        return []
    now = _fingerprints(inputs) | {study_file.name: _digest(study_file)}
    then = record.files | record.sha256
    changed = [name for name, digest in now.items() if then.get(name, digest) != digest]
    return [f"{name} has changed since the first result was saved, so this one may differ." for name in changed]


def _fingerprints(inputs: Iterable[Dataset]) -> dict[str, str]:
    """Give each input's SHA-256 under its name. Inputs that share a name are numbered."""
    found = [entry for data in dict.fromkeys(inputs) for entry in data.fingerprint().items()]
    uses = Counter(name for name, _ in found)
    seen: Counter[str] = Counter()
    digests = {}
    for name, digest in found:
        seen[name] += 1
        digests[name if uses[name] == 1 else f"{name} ({seen[name]} of {uses[name]})"] = digest
    return digests


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
