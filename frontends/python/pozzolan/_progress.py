"""Showing the progress of long work on standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_DRAWS = 0.2
_SECONDS_BETWEEN_LINES = 10.0
_BAR_WIDTH = 20

_is_shown = True


def show_progress(is_shown: bool) -> None:
    """Turns the display of progress on standard error off or on. It is on by default.

    On a terminal or in a notebook, a call that lasts over half a second draws a line of progress,
    and erases the line when it ends. Elsewhere, a long call prints a line every ten seconds.

    >>> pozzolan.show_progress(False)
    >>> pozzolan.show_progress(True)
    """
    global _is_shown
    _is_shown = is_shown


class Display:
    """The progress of one call. The native module makes one once that call has lasted a while."""

    def __init__(self) -> None:
        self._redraws = "ipykernel" in sys.modules or (
            sys.stderr is not None and sys.stderr.isatty()
        )
        self._due = 0.0 if self._redraws else _SECONDS_BETWEEN_LINES
        self._width = 0

    def show(self, stage: str, share: float | None, seconds: float) -> None:
        if not _is_shown or seconds < self._due:
            return
        line = f"pozzolan: {stage}"
        if share is not None:
            bar = "#" * round(share * _BAR_WIDTH)
            line += f" [{bar:<{_BAR_WIDTH}}] {share:.0%}"
        line += f", {seconds:.0f} s"
        if self._redraws:
            self._due = seconds + _SECONDS_BETWEEN_DRAWS
            _write("\r" + line.ljust(self._width))
            self._width = max(self._width, len(line))
        else:
            self._due = seconds + _SECONDS_BETWEEN_LINES
            _write(line + "\n")

    def close(self) -> None:
        if self._width:
            _write("\r" + " " * self._width + "\r")


@contextlib.contextmanager
def showing(stage: str) -> Iterator[None]:
    """Shows the time that a stage takes in another library, which reports no progress."""
    start = time.monotonic()
    ended = threading.Event()

    def draw() -> None:
        display = Display()
        while not ended.wait(_QUIET_SECONDS):
            display.show(stage, None, time.monotonic() - start)
        display.close()

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield
    finally:
        ended.set()
        drawer.join()


def _write(text: str) -> None:
    # A stream that is missing or closed must not end the work.
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(text)
        sys.stderr.flush()
