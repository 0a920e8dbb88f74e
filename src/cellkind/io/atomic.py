"""Writing a file so that it is either whole or as it was before."""

import os
import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from cellkind.errors import CellkindError

_DRAIN_SECONDS = 0.02


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Give a hidden path beside `path` to write to, and rename it if the block ends well."""
    path = Path(path)
    unfinished = path.with_name(f".unfinished-{secrets.token_hex(4)}-{path.name}")
    try:
        with explaining_write_errors(path):
            yield unfinished
            flush(unfinished)
            unfinished.replace(path)
    finally:
        if unfinished.exists():
            unfinished.unlink()


@contextmanager
def explaining_write_errors(path: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into a message."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        is_held = isinstance(error, PermissionError) and path.is_file()  # as by Excel on Windows
        advice = " If another program has it open, close it." * is_held
        raise CellkindError(f"Cannot write {path}: {cause}.{advice}") from error


def flush(path: Path) -> None:
    """Wait until a file's bytes are on the disk, so that a rename cannot overtake them."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def draining(path: Path) -> Iterator[None]:
    """Send a large file to the disk while it is written, and not only afterwards.

    What has arrived leaves the system's cache, where it would push out the input being streamed.
    """
    written = threading.Event()

    def drain(descriptor: int) -> None:
        while not written.wait(_DRAIN_SECONDS):
            os.fsync(descriptor)
            if hasattr(os, "posix_fadvise"):
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

    with path.open("r+b") as file, ThreadPoolExecutor(1) as disk:
        drained = disk.submit(drain, file.fileno())
        try:
            yield
        finally:
            written.set()
        drained.result()
