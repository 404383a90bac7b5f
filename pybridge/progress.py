"""How an analysis tells how far it has come."""

from collections.abc import Callable

#: Called with the steps done and their total. It may raise, to cancel the work.
Progress = Callable[[int, int], None]


def unwatched(done: int, total: int) -> None:
    """Ignore the progress of work that nobody watches."""


def part_of(progress: Progress, place: int, parts: int) -> Progress:
    """Report the progress of one among equal parts of the work as progress of the whole."""
    return lambda done, total: progress(100 * place + 100 * done // max(total, 1), 100 * parts)
