"""What a command shows: choices and progress on standard error, results on standard output."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

_WIDEST_WORD = 25
_STEPS = {
    "read": "Reading",
    "reference": "Reference",
    "check": "Checks",
    "qc": "Quality control",
    "normalize": "Normalising",
    "variable_genes": "Variable genes",
    "sctransform": "sctransform",
    "scale": "Scaling",
    "pca": "PCA",
    "neighbors": "Neighbours",
    "cluster": "Clusters",
    "umap": "UMAP",
    "tsne": "t-SNE",
    "annotate": "Cell types",
    "write": "Writing",
}


def printable(text: str) -> str:
    """Text from a user's file, without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that wrap to the terminal's width, with numbers to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    lines = [[printable(str(field)) for field in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, *fields in zip(header, *lines, strict=True):
        longest_word = max(map(len, " ".join([name, *fields]).split()))
        numeric = all(re.fullmatch(r"[\d.,]+%?", field) for field in fields)
        table.add_column(
            name,
            justify="right" if numeric else "left",
            overflow="fold",
            min_width=min(longest_word, _WIDEST_WORD),
        )
    for line in lines:
        table.add_row(*line)
    # Labels are the user's text, in which "[b]" and ":smile:" mean nothing.
    Console(markup=False, emoji=False, highlight=False).print(table, crop=False)


class _Progress(logging.Handler):
    """A line for each choice and finished step; on a terminal, also a spinner for the current."""

    def __init__(self) -> None:
        super().__init__()
        self.spinner: Any = None
        self.title = ""
        self.said: set[str] = set()  # several steps can make the same choice

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "started"):
            self.title = _title(record.started)
            self._spin(self.title)
        elif hasattr(record, "progress"):
            done, total = record.progress
            if self.spinner:
                bar = f" |{'#' * (20 * done // total):.<20}|" if total > 8 else ""
                self._spin(self.title + bar)
        elif hasattr(record, "finished"):
            self.stop()
            name, seconds = record.finished
            print(f"{_title(name):<18}{seconds:6.1f} s", file=sys.stderr, flush=True)
        elif (message := record.getMessage()) not in self.said:
            self.said.add(message)
            print(f"  {printable(message)}", file=sys.stderr, flush=True)

    def stop(self) -> None:
        if self.spinner:
            self.spinner.stop()
        self.spinner = None

    def _spin(self, text: str) -> None:
        if self.spinner:
            self.spinner.update(text)
        elif sys.stderr.isatty():
            from rich.console import Console

            self.spinner = Console(stderr=True).status(text)
            self.spinner.start()


def _title(step: str) -> str:
    return _STEPS.get(step, step.replace("_", " ").capitalize())


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the steps' log messages while a command runs."""
    log, handler = logging.getLogger("cellkind"), _Progress()
    with ExitStack() as undo:
        undo.callback(handler.stop)
        undo.callback(log.removeHandler, handler)
        undo.callback(log.setLevel, log.level)
        log.addHandler(handler)
        log.setLevel(logging.DEBUG)
        yield
