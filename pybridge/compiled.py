"""Functions that numba compiles on first use. It keeps the machine code for later runs, wherever it can write."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


class _Seal:
    """numba would run damaged machine code, so a hash is kept beside each function's files."""

    def __init__(self, kernel: Callable[..., Any], folder: str) -> None:
        self._stem = f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"
        self._path = Path(folder, f"{self._stem}.sha256")

    def check(self) -> None:
        """Remove the files unless they are as they were sealed. The function is then compiled again."""
        with suppress(OSError):  # another process may be removing the same files
            if not self._path.is_file() or self._path.read_bytes() != self._digest():
                for path in self._files():
                    path.unlink(missing_ok=True)

    def renew(self) -> None:
        with suppress(OSError):  # unsealed code is only compiled again
            self._path.write_bytes(self._digest())

    def _files(self) -> list[Path]:
        return sorted(self._path.parent.glob(f"{self._stem}-*.nb[ic]"))

    def _digest(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self._files())).digest()


class _Compilations(event.Listener):
    """Tells the user of the first compilation, and seals the new files once numba has let go of its lock."""

    def __init__(self) -> None:
        #: Each of our functions, with None if its code cannot be kept.
        self.seals: dict[Any, _Seal | None] = {}
        self._unsealed: list[_Seal] = []
        self._locks_held = 0
        self._has_told = False

    def on_start(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            self._locks_held += 1
        elif (function := happening.data["dispatcher"]) in self.seals:
            seal = self.seals[function]
            self._unsealed += [seal] if seal else []
            if not self._has_told:
                self._has_told = True
                logging.getLogger("pybridge").warning(_ONCE if seal else _EVERY_TIME)

    def on_end(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            self._locks_held -= 1
            while self._unsealed and self._locks_held <= 0:
                self._unsealed.pop().renew()


_ONCE = "pybridge is compiling some of its code for this machine. That takes a few seconds, and later runs skip it."
_EVERY_TIME = (
    "pybridge is compiling some of its code, which takes a few seconds. It can write nowhere to keep it for later "
    "runs; set NUMBA_CACHE_DIR to a folder where it can."
)
_compilations = _Compilations()
for _kind in ("numba:compile", "numba:compiler_lock"):
    event.register(_kind, _compilations)  # type: ignore[no-untyped-call]


def compiled(kernel: _Kernel) -> _Kernel:
    function: Any
    try:
        function = numba.njit(nogil=True, cache=True)(kernel)
    except RuntimeError:  # neither the installation nor the home folder is writable
        function = numba.njit(nogil=True)(kernel)
        _compilations.seals[function] = None
    else:
        _compilations.seals[function] = seal = _Seal(kernel, function.stats.cache_path)
        seal.check()
    return cast(_Kernel, function)
