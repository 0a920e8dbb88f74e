"""The memory that a job may use, and whether it will fit."""

import re

import psutil

from cellkind.errors import CellkindError

BYTES_PER_VALUE = 8  # a float32 and its gene's int32
# Measured peaks, rounded up: libraries and working blocks, then what grows with the cells.
_FIXED_BYTES = 0.6e9
_RUN_BYTES_PER_CELL, _LABEL_BYTES_PER_CELL = 2500, 400
_BYTES_PER_SCORE = 10
_UNITS = {"m": 10**6, "g": 10**9, "t": 10**12}


def budget(memory: str | float | None) -> float:
    """Bytes in a size such as "8GB", "500M" or 8 (gigabytes); by default, the machine's memory."""
    if memory is None:
        return psutil.virtual_memory().total
    size = re.fullmatch(r"(\d+\.?\d*) *(?:([mgt])i?b?)?", str(memory).strip().lower())
    if not size or not float(size[1]):
        raise CellkindError(f"--memory takes a size such as 8GB or 500MB, not '{memory}'.")
    return float(size[1]) * _UNITS[size[2] or "g"]


def gigabytes(size: float) -> str:
    """A number of bytes, for a message."""
    return f"{size / 1e9:.3g} GB"


def bytes_for_run(n_cells: int, matrix_bytes: int, n_labels: int = 0, copies: int = 2) -> float:
    """The peak of `run`, which holds the counts and, unless they are lazy, their logs."""
    per_cell = _RUN_BYTES_PER_CELL + _BYTES_PER_SCORE * n_labels
    return _FIXED_BYTES + per_cell * n_cells + copies * matrix_bytes


def bytes_for_labels(n_cells: int, matrix_bytes: int, n_labels: int = 0) -> float:
    """The peak of `annotate`."""
    per_cell = _LABEL_BYTES_PER_CELL + _BYTES_PER_SCORE * n_labels
    return _FIXED_BYTES + per_cell * n_cells + matrix_bytes


def check_fits(needed: float, memory: str | float | None, job: str) -> None:
    """Refuse a job that needs more bytes than the budget."""
    if needed > budget(memory):
        limit = "the machine has" if memory is None else "--memory allows"
        raise CellkindError(
            f"{job} needs about {gigabytes(needed)} of memory, and {limit} "
            f"{gigabytes(budget(memory))}. Give it more, or split the cells."
        )
