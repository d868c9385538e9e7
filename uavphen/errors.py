"""The errors that users see. Each message names the file, the cause and the remedy."""

from collections.abc import Sequence


class UavphenError(Exception):
    """Anything that a user can put right."""


class InputError(UavphenError):
    """A file or a setting cannot be used."""


class DamagedImageError(InputError):
    """One image is missing, cut short or not an image."""


class OutputError(UavphenError):
    """A result cannot be written."""


def some_of(names: Sequence[object], most: int = 5) -> str:
    """The first few names, for a message."""
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
