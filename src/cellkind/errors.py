"""The error that users see as a message, not as a traceback, and the wording of messages."""

from collections.abc import Iterable
from itertools import islice
from math import inf
from numbers import Integral
from typing import SupportsInt


class CellkindError(ValueError):
    """A problem that the user can fix. The message names the cause and the way out."""


def counted(number: SupportsInt, noun: str) -> str:
    """A number and its noun for a message: "1 cell", "2,700 cells"."""
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def whole_number(value: object, option: str, least: int, most: float = inf) -> int:
    """The value of an option that takes a whole number."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == inf else f"from {least} to {most}"
        raise CellkindError(f"{option} must be a whole number {span}, not {value!r}.")
    return int(value)


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names joined for a message, cut short after `most`."""
    shown = [str(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "") or "none"
