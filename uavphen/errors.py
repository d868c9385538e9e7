"""The errors that users see. Each message names the file, the cause and the remedy."""

from collections.abc import Iterable, Sequence


class UavphenError(Exception):
    """Anything that a user can put right."""


class InputError(UavphenError):
    """A file or a setting cannot be used."""


class DamagedImageError(InputError):
    """One image is missing, cut short or not an image."""


class OutputError(UavphenError):
    """A result cannot be written."""


def refuse_unknown(options: Iterable[str], command: str, source: str = "") -> None:
    """`source` is the kind of input, for a command whose options depend on it."""
    if names := sorted(options):
        whose = f" for {source}" * bool(source)
        raise InputError(f"There is no option {names[0]}{whose}. See `uavphen {command} --help`.")


def some_of(names: Sequence[object], most: int = 5) -> str:
    """The first few names, for a message."""
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
