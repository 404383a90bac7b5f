"""Work in a thread of its own, which outlasts a change of page and can be cancelled."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextvars import copy_context
from typing import Any

from pybridge.progress import Progress


class BackgroundJob:
    def __init__(self, inputs: Any, work: Callable[[Progress], Any]) -> None:
        #: All that the outcome depends on. A job is never shown for other inputs.
        self.inputs = inputs
        self.outcome: Future[Any] = Future()
        self.share_done = 0.0
        self.cancelled = False
        self._started = time.monotonic()
        self._ended: float | None = None
        # The context carries the explorer's spelling of options into the thread.
        threading.Thread(target=copy_context().run, args=(self._run, work), daemon=True).start()

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._started

    def cancel(self) -> None:
        """Ask the work to stop, which it does when it next reports its progress."""
        self.cancelled = not self.outcome.done()

    def ends_within(self, seconds: float) -> bool:
        return bool(wait([self.outcome], seconds).done)

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.outcome.set_result(work(self._on_progress))
        except Exception as error:
            self.outcome.set_exception(error)
        self._ended = time.monotonic()

    def _on_progress(self, done: int, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.share_done = min(done / max(total, 1), 1.0)
