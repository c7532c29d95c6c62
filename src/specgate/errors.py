"""The error for a user's mistake."""


class UserError(ValueError):
    """A fault in the user's files or settings. Commands print it as one line, with no traceback."""
