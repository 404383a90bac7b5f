"""Several waves weighted at once, one on each core, under one progress bar."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import TypeVar

import numba
from threadpoolctl import threadpool_limits

from pybridge.progress import Progress

_Weighted = TypeVar("_Weighted")

#: Each holds a wave's replicates, and more would only wait for the thread that takes the waves from them.
_MOST_THREADS = 4
#: With fewer people, threads only wait for each other's turn at the interpreter.
_WORTH_THREADS = 4000
_SECONDS_BETWEEN_REPORTS = 0.1


@dataclass
class StepCounter:
    """Counts the response model's steps. Any thread may advance it, but only the caller's own reports the progress."""

    progress: Progress
    total: int
    done: int = 0
    is_abandoned: bool = False

    def advance(self) -> None:
        if self.is_abandoned:
            raise CancelledError
        self.done += 1

    def report(self) -> None:
        """Report the progress, which is also where the user can cancel the work."""
        self.progress(min(self.done, self.total - 1), self.total)

    def finish(self) -> None:
        self.progress(self.total, self.total)


@contextmanager
def weighted_in_order(
    weigh: Callable[[int], _Weighted], waves: Sequence[int], people: int, steps: StepCounter
) -> Iterator[Iterator[_Weighted]]:
    """Give each wave's weights in order. While the caller uses one of a large panel's, the next few are made."""
    threads = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    ahead = threads if people >= _WORTH_THREADS else 0

    def finished(future: Future[_Weighted]) -> _Weighted:
        steps.report()
        while wait([future], _SECONDS_BETWEEN_REPORTS).not_done:
            steps.report()
        return future.result()

    def results(pool: ThreadPoolExecutor) -> Iterator[_Weighted]:
        begun: deque[Future[_Weighted]] = deque()
        for wave in waves:
            begun.append(pool.submit(copy_context().run, weigh, wave))
            if len(begun) > ahead:
                yield finished(begun.popleft())
        while begun:
            yield finished(begun.popleft())

    # One wave's matrices are too small to gain from several threads.
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        try:
            yield results(pool)
        finally:
            steps.is_abandoned = True
