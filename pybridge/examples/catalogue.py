"""The examples by name, generated on first use into the user's cache folder."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from pybridge.errors import InputError, nearest
from pybridge.output import write_files

PANELS = ("gesis", "gip", "soep", "mcs", "freda")
EXAMPLES = ("recruitment", *PANELS, "trial")
#: A study file for those who hold the real data.
PUBLISHED_STUDY = "gesis-recruitment-study"
_CHECKSUM = ".checksum"


def example(name: str) -> Path:
    """The path of a simulated example. It is generated on first use and kept in the user's cache folder.

    Parameters
    ----------
    name
        "recruitment" for one table with known effects; a panel in the layout of a real one: "gesis", "gip", "soep",
        "mcs" or "freda"; or "trial" for a randomised trial with attrition.

    Returns
    -------
    Path
        The data file of "recruitment", beside which lies its `study.toml`, or the recipe of a panel.

    Examples
    --------
    >>> import pybridge
    >>> pybridge.load_panel(pybridge.example("gip"))
    <Panel GIP (simulated): 1,500 people, 21 waves>
    """
    if name not in EXAMPLES:
        raise InputError(f"There is no example '{name}'. {nearest(name, EXAMPLES)}")
    folder = _cache_folder() / f"examples-{_checksum(Path(__file__).parent, '*.py')[:10]}" / name
    record = folder / _CHECKSUM
    if not record.is_file() or record.read_bytes() != _checksum(folder, "[!.]*").encode():
        write_files(folder, example_files(name))
        write_files(folder, {_CHECKSUM: _checksum(folder, "[!.]*").encode()})
    return folder / ("recruitment_simulated.sav" if name == "recruitment" else f"{name}.toml")


def example_files(name: str) -> dict[str, bytes]:
    if name == PUBLISHED_STUDY:
        return {"study.toml": files(__package__).joinpath("gesis_recruitment.toml").read_bytes()}
    if name == "recruitment":
        from pybridge.examples.recruitment import recruitment_files

        return recruitment_files()
    if name == "trial":
        from pybridge.examples.trial import trial_files

        return trial_files()
    if name not in PANELS:
        raise InputError(f"There is no example '{name}'. {nearest(name, [*EXAMPLES, PUBLISHED_STUDY])}")
    from pybridge.examples.layouts import panel_files

    return panel_files(name)


def _cache_folder() -> Path:
    """The user's cache folder, or a temporary one on a machine where that cannot be written."""
    folder = Path(os.environ.get("PYBRIDGE_CACHE") or user_cache_path("pybridge"))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else Path(_temporary_folder().name)


@cache
def _temporary_folder() -> TemporaryDirectory[str]:
    """It is removed when Python exits."""
    return TemporaryDirectory(prefix="pybridge-")


def _checksum(folder: Path, pattern: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.glob(pattern))):
        digest.update(path.read_bytes())
    return digest.hexdigest()
