"""What each step did: its settings, its seconds and the choices it made for the user.

The record travels with the cells as JSON text in `uns["cellkind"]`, which every AnnData format
stores unchanged. Messages go to the `cellkind` logger: choices as warnings, steps as info.
"""

import inspect
import json
import logging
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import PurePath
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from threadpoolctl import threadpool_limits

from cellkind.columns import among
from cellkind.errors import CellkindError

Options = ParamSpec("Options")
Result = TypeVar("Result")

KEY = "cellkind"
log = logging.getLogger("cellkind")
_entry: ContextVar[dict[str, Any] | None] = ContextVar("entry", default=None)


def record(cells: AnnData) -> dict[str, dict[str, Any]]:
    """For each step run on these cells: its `settings`, `choices`, `facts` and `seconds`."""
    return json.loads(cells.uns.get(KEY, "{}"))


def computed_columns(cells: AnnData) -> set[str]:
    """The columns of `obs` that steps wrote, as opposed to those that the cells came with."""
    return {name for entry in record(cells).values() for name in entry.get("columns", ())}


def note(choice: str) -> None:
    """Tell the user, in one line and once per step, of a choice made for them."""
    entry = _entry.get()
    if entry is not None:
        if choice in entry["choices"] or "quiet" in entry:
            return
        entry["choices"].append(choice)
    log.warning(choice)


def fact(name: str, value: Any) -> None:
    """Store a figure of the running step, such as a modularity, without printing it."""
    if (entry := _entry.get()) is not None:
        entry["facts"][name] = value


def describes(table: str, column: str) -> None:
    """Tie `uns[table]` to a column of `obs`, so that a step which changes that removes it."""
    fact("describes", {table: column})


def progress(done: int, total: int) -> None:
    """Say how far the running step has come."""
    log.debug("%d of %d", done, total, extra={"progress": (done, total)})


@contextmanager
def recording(name: str, entry: dict[str, Any] | None = None) -> Iterator[dict[str, Any]]:
    """Announce and time a piece of work, and gather its choices and facts in an entry."""
    entry = {} if entry is None else entry
    entry |= {"choices": [], "facts": {}, "seconds": 0} | entry
    log.info("%s started", name, extra={"started": name})
    token, start = _entry.set(entry), time.perf_counter()
    try:
        # A threaded BLAS adds in an order that depends on the number of its threads.
        with threadpool_limits(1):
            yield entry
    finally:
        _entry.reset(token)
    seconds = time.perf_counter() - start
    entry["seconds"] = round(entry["seconds"] + seconds, 3)
    log.info("%s took %.1f s", name, seconds, extra={"finished": (name, seconds)})


@contextmanager
def unrecorded() -> Iterator[None]:
    """Drop the choices and facts of a trial whose work is done again later."""
    token = _entry.set({"choices": [], "facts": {}, "quiet": True})
    try:
        yield
    finally:
        _entry.reset(token)


def add_entry(cells: AnnData, name: str, entry: dict[str, Any]) -> None:
    """Put an entry last in the cells' record, in place of an earlier one of that name."""
    others = {other: each for other, each in record(cells).items() if other != name}
    cells.uns[KEY] = json.dumps({**others, name: entry}, default=_plain)


def step(function: Callable[Options, Result]) -> Callable[Options, Result]:
    """Record a public step on the cells that it returns, and keep the user's own columns.

    A step called inside another only adds its choices and facts to the outer one's entry.
    """
    name, signature = function.__name__, inspect.signature(function)

    @wraps(function)
    def recorded(*args: Options.args, **kwargs: Options.kwargs) -> Result:
        if _entry.get() is not None:
            return function(*args, **kwargs)
        given = signature.bind(*args, **kwargs)
        given.apply_defaults()
        settings = dict(given.arguments)
        cells = settings.pop("cells", None)
        if "cells" in given.arguments and not isinstance(cells, AnnData):
            raise CellkindError(f"ck.{name} takes an AnnData; ck.read makes one from a file.")
        before = None if cells is None else cells.obs.copy()
        with recording(name) as entry:
            result = function(*args, **kwargs)
            if isinstance(result, AnnData) and before is not None:
                entry["columns"] = _columns_written(before, result)
                _drop_outdated_tables(result, name, entry["columns"])
        if isinstance(result, AnnData):
            if "columns" in entry:
                earlier = record(result).get(name, {}).get("columns", [])
                entry["columns"] = sorted({*earlier, *entry["columns"]}.intersection(result.obs))
            add_entry(result, name, {"settings": settings, **entry})
        return result

    return recorded


def spare_name(name: str, taken: Container[str]) -> str:
    """Where a field of the user's own goes when a step needs its name."""
    spare = f"{name}_original"
    while spare in taken:
        spare += "_"
    return spare


def _columns_written(before: pd.DataFrame, cells: AnnData) -> list[str]:
    """The columns that a step set. One that no step had set before is kept under a new name."""
    if not before.index.equals(cells.obs_names):
        before = before[among(before.index, cells.obs_names)]
        if not before.index.equals(cells.obs_names):  # repeated names hide who is who
            return []
    ours = computed_columns(cells)
    written = [name for name in cells.obs if name not in before]
    for name, old in before.items():
        if name in cells.obs and _same(old, cells.obs[name]):
            continue
        written.append(name)
        if name not in ours:
            spare = spare_name(name, cells.obs)
            cells.obs[spare] = old.array
            note(f"The column '{name}' that the cells came with is kept as '{spare}'.")
    return written


def _drop_outdated_tables(cells: AnnData, step_name: str, changed: list[str]) -> None:
    for name, entry in record(cells).items():
        for table, column in entry["facts"].get("describes", {}).items():
            if name != step_name and column in changed and table in cells.uns:
                del cells.uns[table]
                note(f"'{column}' has changed, so uns['{table}'] is gone. Run ck.{name} again.")


def _same(old: pd.Series, new: pd.Series) -> bool:
    return old.equals(new) or old.astype(object).equals(new.astype(object))


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    name = getattr(value, "name", None)
    return name if isinstance(name, str) else f"<{type(value).__name__}>"
