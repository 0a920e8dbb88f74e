"""The public panels: downloaded from celldex's server once, then read from the cache."""

import json
import warnings
from pathlib import Path
from urllib.parse import quote

from cellkind.errors import CellkindError
from cellkind.io.files import reading
from cellkind.io.read import read_as_stored
from cellkind.journal import note, step
from cellkind.references.catalogue import STARTER, panel_name, unknown_name
from cellkind.references.download import (
    DownloadError,
    address,
    cache_folder,
    download,
    downloading,
)
from cellkind.references.prepare import Recipe, prepared
from cellkind.references.reference import Reference
from cellkind.references.store import write_reference
from cellkind.references.takane import read_experiment

HOST = "https://gypsum.artifactdb.com"
PROJECT, VERSION = "celldex", "2024-02-26"


def cached_file(name: str) -> Path:
    """Where a panel is kept, as a reference file like any other."""
    return cache_folder() / f"{name}-{VERSION}.h5ad"


@step
def fetch_reference(name: str) -> Path:
    """Download a public panel unless the cache has it whole, and give its file."""
    if (panel := panel_name(name)) is None:
        raise CellkindError(unknown_name(name, "panel to download"))
    if _cached(panel) is None:
        _keep(_downloaded(panel))
    return cached_file(panel)


def load_panel(name: str) -> Reference:
    """A public panel, from the cache if it is there."""
    if (reference := _cached(name)) is None:
        reference = _downloaded(name)
        try:
            _keep(reference)
        except CellkindError as error:
            note(f"{error} Until then, {name} is downloaded for each run.")
    return reference


def _cached(name: str) -> Reference | None:
    path = cached_file(name)
    try:
        with reading(path):
            return prepared(read_as_stored(path), name, Recipe()) if path.exists() else None
    except CellkindError:
        note(f"The cached {path} cannot be read, so it is downloaded again.")
        return None


def _keep(reference: Reference) -> None:
    try:
        # The rename that ends this is all the locking that two runs at once need.
        write_reference(reference, cached_file(reference.name))
    except CellkindError as error:
        raise CellkindError(
            f"{error} Set CELLKIND_CACHE to a folder that you can write."
        ) from error


def _downloaded(name: str) -> Reference:
    way_out = (
        f"Run 'cellkind reference fetch {name}' where there is a network and copy the file it "
        f"names into {cache_folder()}, or set CELLKIND_MIRROR to another address. "
        f"For human blood, -r {STARTER} needs no network."
    )
    with downloading(name, HOST, way_out) as folder:
        download(_address(PROJECT, name, VERSION, "..manifest"), folder / "manifest")

        def get(path: str) -> Path:
            entry, target = manifest[path], folder / path.replace("/", "_")
            place = PROJECT, name, VERSION, path
            if link := entry.get("link"):
                link = link.get("ancestor") or link
                place = link["project"], link["asset"], link["version"], link["path"]
            download(_address(*place), target, ("md5", entry["md5sum"]))
            return target

        try:
            manifest = json.loads((folder / "manifest").read_bytes())
            with warnings.catch_warnings(action="ignore"):  # of repeated names
                data = read_experiment(get)
        except CellkindError as error:
            raise DownloadError(str(error)) from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DownloadError(f"its files are not those of a panel ({error!r})") from error
    return prepared(data, name, Recipe(scale="log", single_cell=False))


def _address(*key: str) -> str:
    return address(HOST, f"file/{quote('/'.join(key), safe='')}")
