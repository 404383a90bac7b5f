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


class _CacheChecksum:
    """A hash of a function's cached machine code. numba would run damaged code, so it is checked before use."""

    def __init__(self, kernel: Callable[..., Any], folder: str) -> None:
        self._stem = f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"
        self._path = Path(folder, f"{self._stem}.sha256")

    def check(self) -> None:
        """Remove the files unless they match the stored hash. The function is then compiled again."""
        with suppress(OSError):  # another process may be removing the same files
            if not self._path.is_file() or self._path.read_bytes() != self._digest():
                for path in self._files():
                    path.unlink(missing_ok=True)

    def renew(self) -> None:
        with suppress(OSError):  # code without a hash is only compiled again
            self._path.write_bytes(self._digest())

    def _files(self) -> list[Path]:
        return sorted(self._path.parent.glob(f"{self._stem}-*.nb[ic]"))

    def _digest(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self._files())).digest()


class _Compilations(event.Listener):
    """Tells the user of the first compilation, and hashes the new files once numba has let go of its lock."""

    def __init__(self) -> None:
        #: Each of our functions, with None if its code cannot be kept.
        self.checksums: dict[Any, _CacheChecksum | None] = {}
        self._without_checksum: list[_CacheChecksum] = []
        self._locks_held = 0
        self._has_told = False

    def on_start(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            self._locks_held += 1
        elif (function := happening.data["dispatcher"]) in self.checksums:
            checksum = self.checksums[function]
            self._without_checksum += [checksum] if checksum else []
            if not self._has_told:
                self._has_told = True
                logging.getLogger("pybridge").warning(_ONCE if checksum else _EVERY_TIME)

    def on_end(self, happening: Any) -> None:
        if happening.kind == "numba:compiler_lock":
            self._locks_held -= 1
            while self._without_checksum and self._locks_held <= 0:
                self._without_checksum.pop().renew()


_ONCE = "pybridge is compiling some of its code for this machine. That takes a few seconds, and later runs skip it."
_EVERY_TIME = (
    "pybridge is compiling some of its code, which takes a few seconds. It can write nowhere to keep it for later "
    "runs; set NUMBA_CACHE_DIR to a folder where it can."
)
_compilations = _Compilations()
for _kind in ("numba:compile", "numba:compiler_lock"):
    event.register(_kind, _compilations)  # type: ignore[no-untyped-call]


def compiled(kernel: _Kernel) -> _Kernel:
    """Compile a function with numba, and keep the machine code if some folder is writable."""
    function: Any
    try:
        function = numba.njit(nogil=True, cache=True)(kernel)
    except RuntimeError:  # neither the installation nor the home folder is writable
        function = numba.njit(nogil=True)(kernel)
        _compilations.checksums[function] = None
    else:
        _compilations.checksums[function] = checksum = _CacheChecksum(kernel, function.stats.cache_path)
        checksum.check()
    return cast(_Kernel, function)
