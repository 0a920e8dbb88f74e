"""The SHA-256 of files. It imports little, so that a command can start on them at once."""

import hashlib
import os
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from cellkind.errors import CellkindError

# After each piece the thread waits for the GIL, so `hashlib.file_digest` crawls beside imports.
_PIECE_BYTES = 2**25


def sha256(path: Path) -> str:
    """A file's hash, in hexadecimal."""
    digest, piece = hashlib.sha256(), memoryview(bytearray(min(path.stat().st_size, _PIECE_BYTES)))
    with path.open("rb") as file:
        while size := file.readinto(piece):
            digest.update(piece[:size])
    return digest.hexdigest()


class InputHashes:
    """What `run.json` keeps of each input, found on threads that do not hold up an early exit."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._described: dict[Path, Future[dict[str, Any]]] = {}
        self.start(paths)

    def start(self, paths: Iterable[Path]) -> None:
        """Begin on those that are files and are new."""
        files = filter(os.path.isfile, paths)
        new = {path: Future[dict[str, Any]]() for path in files if path not in self._described}
        self._described |= new
        threading.Thread(target=_describe, args=[new], daemon=True).start()

    def of(self, paths: Iterable[Path]) -> list[dict[str, Any]]:
        """Wait for some files that were started."""
        return [self._described[path].result() for path in paths]


def _describe(files: dict[Path, Future[dict[str, Any]]]) -> None:
    for path, described in files.items():
        try:
            size = path.stat().st_size
            described.set_result({"path": str(path), "bytes": size, "sha256": sha256(path)})
        except (OSError, MemoryError) as error:
            described.set_exception(CellkindError(f"{path} cannot be read: {error}"))
