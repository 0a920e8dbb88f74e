"""The result folder, which at every moment holds the old result or the new one.

New files are written to a hidden folder. One rename marks that folder as finished, and only then
do its files replace the old ones. If the process dies in between, the next reader finishes the job.
"""

import json
import os
import platform
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from anndata import AnnData

from cellkind.errors import CellkindError, listing
from cellkind.io.atomic import explaining_write_errors, flush
from cellkind.io.export import write_table
from cellkind.io.h5ad_writer import write_h5ad
from cellkind.io.hashes import sha256
from cellkind.io.result_tables import result_tables
from cellkind.journal import note, record, recording
from cellkind.matrix.slots import RECIPES

FORMAT_VERSION = 1
CELLS, REPORT, MANIFEST = "result.h5ad", "report.html", "run.json"
_TABLES = [
    f"{name}.csv"
    for name in ("cells", "clusters", "markers", "proportions", "removed", "unknown_groups")
]
FILES = (CELLS, *_TABLES, REPORT, MANIFEST)
_UNFINISHED, _FINISHED, _PART = ".cellkind-unfinished-", ".cellkind-finished", ".part"
_HEAD_BYTES = 2**24
_LIBRARIES = ("cellkind", "anndata", "numba", "numpy", "pandas", "scipy")


def is_result(path: str | Path) -> bool:
    """Whether this is a folder that cellkind wrote."""
    return (Path(path) / _FINISHED).is_dir() or bool(_manifest(Path(path)))


def result_file(folder: str | Path) -> Path:
    """The h5ad file of a result that this version can read."""
    folder = Path(folder)
    _move_in(folder)
    manifest = _manifest(folder)
    if not manifest or not (folder / CELLS).is_file():
        raise CellkindError(f"{folder} is not a result: it needs {MANIFEST} and {CELLS}.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise CellkindError(f"{folder} was written by a newer cellkind. Upgrade to open it.")
    return folder / CELLS


def check_output(folder: str | Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot be written, or where writing would destroy something."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise CellkindError(f"The output must be a folder, and {nearest} is a file.")
    with explaining_write_errors(folder):
        tempfile.TemporaryFile(dir=nearest).close()
    _move_in(folder)
    present = [folder / name for name in FILES if (folder / name).exists()]
    for path in inputs:
        if any(map(path.samefile, present)):
            raise CellkindError(
                f"Writing to {folder} would replace the input {path}. Choose another with -o."
            )
    ours = {*manifest.get("files", ()), MANIFEST} if (manifest := _manifest(folder)) else ()
    if foreign := [path.name for path in present if path.name not in ours]:
        raise CellkindError(
            f"{folder} holds {listing(foreign)}, which cellkind did not write and would replace. "
            "Move it away, or choose another folder with -o."
        )


def write_result(
    cells: AnnData,
    folder: str | Path,
    *,
    report: Callable[[AnnData, Path], None] | None = None,
    **provenance: Any,
) -> None:
    """Write the result's files; `provenance` adds entries to `run.json`."""
    folder = Path(folder)
    recipes = [each.matrix for each in cells.uns.get(RECIPES, {}).values()]
    check_output(folder, [matrix.source.path for matrix in recipes if matrix.on_disk])
    staging = folder / f"{_UNFINISHED}{os.getpid()}-{secrets.token_hex(4)}"
    try:
        with explaining_write_errors(folder):
            _remove_abandoned(folder)
            staging.mkdir(parents=True)
            with recording("write") as writing:
                files = _write_parts(cells, staging, report)
            manifest = {
                "format_version": FORMAT_VERSION,
                "created": datetime.now(UTC).isoformat(timespec="seconds"),
                "versions": {"python": platform.python_version()}
                | {name: version(name) for name in _LIBRARIES},
                **provenance,
                "steps": {**record(cells), "write": writing},
                "files": files,
            }
            text = json.dumps(manifest, indent=2, default=str)
            (staging / f"{MANIFEST}{_PART}").write_text(text + "\n", encoding="utf-8")
            flush(staging / f"{MANIFEST}{_PART}")
            _keep_edited_files(folder)
            staging.rename(folder / _FINISHED)
        _move_in(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _write_parts(
    cells: AnnData, staging: Path, report: Callable[[AnnData, Path], None] | None
) -> dict[str, str]:
    """Write every file but the manifest, and return their fingerprints."""
    parts = {name: staging / f"{name}{_PART}" for name in FILES}

    def write_the_rest() -> None:
        for name, table in result_tables(cells).items():
            write_table(table, parts[name])
        if report:
            report(cells, parts[REPORT])

    # The h5ad spends most of its time in the system.
    beside = ThreadPoolExecutor(1)
    rest = beside.submit(copy_context().run, write_the_rest)
    beside.shutdown(wait=False)
    try:
        write_h5ad(cells, parts[CELLS])
    except Exception:  # but Ctrl-C waits for nothing
        wait([rest])
        raise
    rest.result()
    written = {name: part for name, part in parts.items() if part.exists()}
    for part in written.values():
        flush(part)
    return {name: _fingerprint(part, name) for name, part in written.items()}


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    ours = isinstance(manifest, dict) and isinstance(manifest.get("format_version"), int)
    return manifest if ours and "files" in manifest else {}


def _fingerprint(path: Path, name: str) -> str:
    if name != CELLS:
        return f"sha256:{sha256(path)}"
    # Hashing gigabytes would slow every run. Saving anew changes the size; the tables lie first.
    with path.open("rb") as file:
        return f"bytes:{path.stat().st_size} head:{zlib.crc32(file.read(_HEAD_BYTES)):08x}"


def _keep_edited_files(folder: Path) -> None:
    """A file that the user changed, say by typing labels into it, is theirs now."""
    for name, fingerprint in _manifest(folder).get("files", {}).items():
        path = folder / name
        if name not in FILES or not path.is_file():
            continue
        if not set(fingerprint.split()) <= set(_fingerprint(path, name).split()):
            copies = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
            copy = next(copy for copy in copies if not copy.exists())
            path.rename(copy)
            note(f"{name} was edited after it was written, so it is kept as {copy.name}.")


def _move_in(folder: Path) -> None:
    """Replace the old files by those of a finished result. Safe to repeat after a crash."""
    finished = folder / _FINISHED
    if not finished.is_dir():
        return
    with explaining_write_errors(folder):
        if (manifest := finished / f"{MANIFEST}{_PART}").exists():
            new = json.loads(manifest.read_bytes())["files"]
            (folder / MANIFEST).unlink(missing_ok=True)
            for name in FILES:
                with explaining_write_errors(folder / name):
                    if (part := finished / f"{name}{_PART}").exists():
                        part.replace(folder / name)
                    elif name not in new:
                        (folder / name).unlink(missing_ok=True)
        finished.rmdir()


def _remove_abandoned(folder: Path) -> None:
    for staging in folder.glob(f"{_UNFINISHED}*"):
        owner = staging.name.removeprefix(_UNFINISHED).partition("-")[0]
        if owner.isdigit() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            shutil.rmtree(staging, ignore_errors=True)
