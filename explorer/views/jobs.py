"""Work in a thread of its own, which outlasts a change of page and can be cancelled."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from types import FrameType
from typing import Any

Progress = Callable[[int, int], None]


class Job:
    def __init__(self, inputs: Any, work: Callable[[Progress], Any]) -> None:
        self.inputs, self.share, self.cancelled = inputs, 0.0, False
        self.started = time.monotonic()
        self.outcome: Future[Any] = Future()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def cancel(self) -> None:
        self.cancelled = not self.outcome.done()

    def ends_within(self, seconds: float) -> bool:
        return bool(wait([self.outcome], seconds).done)

    def _run(self, work: Callable[[Progress], Any]) -> None:
        sys.settrace(self._on_call)
        try:
            self.outcome.set_result(work(self._on_progress))
        except Exception as error:
            self.outcome.set_exception(error)

    def _on_progress(self, done: int, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.share = done / total

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        """The lassos report no progress, but they hold no file or lock, so any call among them is a place to stop."""
        if self.cancelled and frame.f_globals.get("__name__", "").startswith("pybridge.effects."):
            raise CancelledError
