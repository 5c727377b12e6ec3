"""The errors that users see as a message, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class HarnessError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


class Declined(HarnessError):
    """A system cannot run on this task, for the reason given."""


class Diverged(HarnessError):
    """Training gave numbers that are not finite. While tuning, only that trial fails."""


class Faults(list[str]):
    """Messages that are gathered so that one error can name them all, a line each."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        """A `HarnessError` ends this block only."""
        try:
            yield
        except HarnessError as error:
            self.extend(str(error).split("\n"))

    def refuse(self) -> None:
        if self:
            raise HarnessError("\n".join(dict.fromkeys(self)))
