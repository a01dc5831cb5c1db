"""The one error type."""


class Failure(Exception):
    """The run cannot go on: something would not start, died by itself or never recovered."""
