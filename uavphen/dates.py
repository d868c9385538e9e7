"""Dates as people type them, and as spreadsheets save them again."""

import datetime
import re
from contextlib import suppress

from uavphen.errors import InputError

_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def iso_dates(given: dict[str, str]) -> dict[str, str]:
    """Dates by whose they are. 02/08/2026 is read in the order that the other dates show, as 15/06/2026 does."""
    readings = {owner: _readings(text) for owner, text in given.items()}
    shown = {order for own in readings.values() if len(own) == 1 for order in own}
    dates = {}
    for owner, own in readings.items():
        meant = {own[order] for order in own.keys() & shown or own}
        if len(meant) != 1:
            flaw = "is ambiguous" if meant else "cannot be read"
            raise InputError(f"The date {given[owner]} of {owner} {flaw}. Write it as 2026-07-31.")
        dates[owner] = meant.pop().isoformat()
    return dates


def _readings(text: str) -> dict[str, datetime.date]:
    """By each order of day, month and year that makes a date of it. A time of day is dropped."""
    with suppress(ValueError):
        return {_ORDERS[0]: datetime.date.fromisoformat(text[:10])}
    parts, readings = " ".join(re.findall(r"[^\W_]+", text)[:3]), {}
    for order in _ORDERS:
        with suppress(ValueError):
            readings[order] = datetime.datetime.strptime(parts, order).date()
    return readings
