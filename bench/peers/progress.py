"""Progress, on standard error."""

import sys
import time

STARTED = time.monotonic()


def say(text: str, end: str = "\n") -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {text}", end=end, file=sys.stderr)


class Progress:
    """Counts in place on a terminal, and by quarters in a log."""

    def __init__(self, title: str, total: int) -> None:
        self.title = title
        self.total = total
        self.done = 0

    def advance(self) -> None:
        self.done += 1
        text = f"{self.title}: {self.done} of {self.total}"
        if sys.stderr.isatty():
            say(text, end="\n" if self.done == self.total else "\r")
        elif 4 * self.done // self.total > 4 * (self.done - 1) // self.total:
            say(text)
