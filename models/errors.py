"""The error for input that cannot be used. Kept free of imports, so that any layer can catch it."""


class BadInput(Exception):
    """A file or argument is wrong. The message is one line that names it and the cause."""
