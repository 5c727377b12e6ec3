"""The errors that users see as a message, without a traceback."""


class HarnessError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


class Declined(HarnessError):
    """A system cannot run on this task, for the reason given."""


class Diverged(HarnessError):
    """Training gave numbers that are not finite. While tuning, only that trial fails."""
