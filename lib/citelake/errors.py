"""Failures that a user can mend. Each message is one line that names the remedy."""


class CitelakeError(Exception):
    """The job could not be done."""

    exit_code = 1


class UsageError(CitelakeError):
    """The call itself is wrong, and nothing was changed."""

    exit_code = 2
