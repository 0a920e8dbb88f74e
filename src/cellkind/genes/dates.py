"""Undoing what a spreadsheet does to symbols such as SEPT7 and MARCH5."""

import re
from collections.abc import Iterable

from cellkind.errors import counted, listing
from cellkind.journal import note

_MONTHS = {"mar": 3, "sep": 9, "dec": 12, "oct": 10, "nov": 11, "feb": 2, "apr": 4}
_MONTH = "|".join(_MONTHS)
_REPEAT = r"(?:[.-]\d)?"
_DATES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"X?(?P<day>\d\d?)[-./ ](?P<month>{_MONTH})t?(?:[-./ ]\d\d|[-./ ]\d{{4}}|{_REPEAT})",
        rf"(?P<month>{_MONTH})[-./ ](?P<day>\d\d){_REPEAT}",
        r"\d{4}-(?P<month>\d\d)-(?P<day>\d\d)(?:[ T]00:00:00)?",
    )
]
# 1-Mar and 2-Mar are left out: each may be a MARCH or a MARC gene.
_SYMBOLS = {
    **{(3, day): f"MARCH{day}" for day in range(3, 12)},
    **{(9, day): f"SEPT{day}" for day in (*range(1, 13), 14)},
    (9, 15): "SEP15",
    (12, 1): "DEC1",
}


def repair_dates(names: Iterable[str]) -> list[str]:
    """The names, with each date that only one symbol can have become turned back into it."""
    names = list(names)
    dates = {name: date for name in names if not name.isalnum() and (date := _date(name))}
    if not dates:
        return names
    in_mouse_case = 2 * sum(name[1:].islower() for name in names) > len(names)
    repaired = {
        name: _SYMBOLS[date].capitalize() if in_mouse_case else _SYMBOLS[date]
        for name, date in dates.items()
        if date in _SYMBOLS
    }
    if repaired:
        changes = listing((f"{old} to {new}" for old, new in repaired.items()), 3)
        note(f"Turned {counted(len(repaired), 'date')} back into gene symbols: {changes}.")
    if left := [name for name in dates if name not in repaired]:
        note(
            f"These gene names are dates that fit no one symbol, and stay as they are: "
            f"{listing(left)}. Correct them in the file."
        )
    return [repaired.get(name, name) for name in names]


def _date(name: str) -> tuple[int, int] | None:
    for pattern in _DATES:
        if found := pattern.fullmatch(name):
            month = found["month"].lower()
            return _MONTHS.get(month) or int(month), int(found["day"])
    return None
