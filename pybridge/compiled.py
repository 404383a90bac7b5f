"""Compiled functions whose cache is checked before use: numba itself would run damaged machine code."""

import atexit
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def compiled(kernel: _Kernel) -> _Kernel:
    dispatcher: Any = numba.njit(cache=True, nogil=True)(kernel)
    folder = Path(dispatcher.stats.cache_path)
    stem = f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"
    seal = folder / f"{stem}.sha256"

    def cached() -> list[Path]:
        return sorted(folder.glob(f"{stem}-*.nb[ic]"))

    def digest() -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in cached())).digest()

    @atexit.register
    def seal_new_code() -> None:
        if dispatcher.stats.cache_misses:
            with suppress(OSError):  # unsealed code is only compiled again
                seal.write_bytes(digest())

    with suppress(OSError):  # another process may be clearing the same files
        if not seal.is_file() or seal.read_bytes() != digest():
            for path in cached():
                path.unlink(missing_ok=True)
    return cast(_Kernel, dispatcher)
