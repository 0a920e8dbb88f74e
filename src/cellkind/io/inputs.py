"""From the paths that a user gives to the samples and files that they stand for."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import h5py
import pandas as pd
from anndata.utils import make_index_unique

from cellkind.errors import CellkindError, listing
from cellkind.io import folders
from cellkind.io.files import existing, open_text, reading, stem_of, suffix_of
from cellkind.io.formats import hdf5
from cellkind.io.layout import find_layout
from cellkind.io.options import Options
from cellkind.io.result import is_result, result_file
from cellkind.io.tables import read_table
from cellkind.matrix.sources import open_hdf5

_PATH_HEADINGS = ("path", r"(.+_)?(path|file(_?name)?|folder|dir(ectory)?)", "input|matrix|h5")
_SAMPLE_HEADINGS = ("sample", "sample_?(id|name)", "library_id|name|id")
_TOOLS_FILES = (".mtx", ".h5")
_LARGEST_SHEET, _WIDEST_SHEET = 1 << 20, 200
_WAYS_OUT = {
    **dict.fromkeys([".tar", ".tgz", ".zip", ".7z"], "Unpack the archive and give the folder."),
    **dict.fromkeys([".xls", ".ods", ".numbers"], "Save the sheet as .xlsx or .csv."),
    **dict.fromkeys([".h5seurat", ".qs", ".qs2"], "Save the object in R with saveRDS."),
    **dict.fromkeys([".fastq", ".fq", ".bam"], "Count the reads first, as Cell Ranger does."),
    ".h5mu": "Save its RNA modality as h5ad.",
}


@dataclass(frozen=True)
class Input:
    """One matrix to read. `choices` are the notes on how it was found."""

    sample: str
    format: str
    files: tuple[Path, ...]
    choices: tuple[str, ...] = ()
    sheet: Path | None = None
    metadata: dict[str, str] = field(default_factory=dict)  # its row of the sample sheet


def find_inputs(paths: tuple[str | Path, ...], options: Options) -> list[Input]:
    """The inputs behind files, folders and sample sheets, each with a name of its own."""
    if not paths:
        raise CellkindError("Give at least one file or folder to read.")
    inputs = []
    for given in paths:
        if not isinstance(given, str | Path):
            raise CellkindError(f"An input is the path of a file or folder, not {type(given)}.")
        path = existing(given)
        with reading(path):
            inputs += _from_sheet(path, options) if _is_sheet(path) else _from_path(path, options)
    times = Counter(each.files[0].resolve() for each in inputs)
    if twice := [path for path, count in times.items() if count > 1]:
        raise CellkindError(f"{twice[0]} is given twice. Give each input once.")
    return _named_apart(inputs)


def _from_path(path: Path, options: Options) -> list[Input]:
    if path.is_dir() and is_result(path):
        counts = [file.name for file in sorted(path.iterdir()) if suffix_of(file) in _TOOLS_FILES]
        choice = f"Read the result in {path}, not {listing(counts, 3)} (give its path to read it)."
        return [
            Input(path.resolve().name, "result", (result_file(path),), (choice,) if counts else ())
        ]
    if path.is_dir() and not _is_zarr(path):
        samples = folders.find_matrices(path, options.unfiltered, options.genome)
        loose = folders.loose_matrices(path)
    else:
        samples, loose = [[path]], []
    inputs = []
    for best, *others in samples:
        is_tools = suffix_of(best) in _TOOLS_FILES
        if is_tools and not options.unfiltered and (twin := folders.filtered_twin(best)):
            best, others = twin, [best, *others]
        with reading(best):
            found = _from_file(best)
        if others:
            passed = listing(("/".join(other.parts[-2:]) for other in others), 3)
            choice = f"Read {best}, not {passed} (give its path or --unfiltered to read another)."
            found = replace(found, choices=(choice,))
        inputs.append(found)
    known = {file for files in (*samples, *(each.files for each in inputs)) for file in files}
    if unread := [file.name for file in loose if file not in known]:
        choice = f"Did not read {listing(unread, 5)} in {path} (give a file's path to read it)."
        inputs[0] = replace(inputs[0], choices=(*inputs[0].choices, choice))
    return inputs


def _from_file(path: Path) -> Input:
    suffix = suffix_of(path)
    sample = (folders.telling_parts(path.absolute()) or [stem_of(path)])[-1]
    if path.is_dir():
        return Input(sample, "zarr", (path,))
    if suffix in _WAYS_OUT:
        raise CellkindError(f"cellkind does not read {suffix} files. {_WAYS_OUT[suffix]}")
    if not path.stat().st_size:
        raise CellkindError("The file is empty. Copy, download or save it again.")
    if suffix == ".mtx":
        return Input(sample, "mtx", (path, *folders.name_files(path)))
    if suffix in folders.R_FILES:
        return Input(sample, "r", (path,))
    if is_result(path.parent) and path.name == "result.h5ad":
        return Input(path.resolve().parent.name, "result", (result_file(path.parent),))
    if suffix not in (".h5", ".hdf5", ".h5ad", ".loom") and not h5py.is_hdf5(path):
        return Input(sample, "table", (path,))
    if path.suffix.lower() != suffix:
        raise CellkindError("HDF5 cannot be read while it is compressed. Unpack the file first.")
    with open_hdf5(path) as file:
        if (format_ := hdf5.format_of(file)) is None:
            raise CellkindError(
                f"This HDF5 file is no 10x matrix, h5ad or loom file; it holds {listing(file, 8)}. "
                "From Cell Ranger, give filtered_feature_bc_matrix.h5."
            )
    return Input(sample, format_, (path,))


def _is_zarr(folder: Path) -> bool:
    return (folder / "zarr.json").exists() or (folder / ".zgroup").exists()


def _is_sheet(path: Path) -> bool:
    is_table = path.is_file() and suffix_of(path) in folders.TABLES
    if not is_table or path.stat().st_size > _LARGEST_SHEET:
        return False
    with open_text(path) as stream:
        header = find_layout(stream).header
    return len(header) <= _WIDEST_SHEET and _heading(header, _PATH_HEADINGS) is not None


def _from_sheet(sheet: Path, options: Options) -> list[Input]:
    table = read_table(sheet)
    paths = _heading(list(table), _PATH_HEADINGS)
    names = _heading(list(table), _SAMPLE_HEADINGS)
    if table.empty:
        raise CellkindError("The sample sheet has no rows. Add one for each sample.")
    inputs = []
    for row in table.to_dict("records"):
        written, name = row.pop(paths), row.pop(names, "")
        if not written:
            raise CellkindError(f"A row ({listing([name, *row.values()])}) has no {paths}. Add it.")
        # Sheets written on Windows have backslashes.
        given = Path(written.replace("\\", "/")).expanduser()
        beside = sheet.parent / given
        path = existing(given if given.exists() and not beside.exists() else beside)
        with reading(path):
            found = _from_path(path, options)
            if len(found) > 1:
                raise CellkindError(
                    f"This holds {len(found)} samples ({listing(each.sample for each in found)}). "
                    "Give each a row of the sample sheet with the path of its matrix."
                )
        metadata = {**row, "sample": name} if name else row
        inputs.append(replace(found[0], sample=name or found[0].sample, metadata=metadata))
    named = Counter(each.metadata.get("sample") for each in inputs)
    if twice := [name for name, count in named.items() if name and count > 1]:
        raise CellkindError(f"The sample '{twice[0]}' has several rows. Give each its own name.")
    return [replace(each, sheet=sheet) for each in inputs]


def _heading(header: list[str], patterns: tuple[str, ...]) -> str | None:
    """The column that fits the earliest pattern."""
    plain = {name: name.lower().replace(" ", "_") for name in header}
    fitting = (name for each in patterns for name in header if re.fullmatch(each, plain[name]))
    return next(fitting, None)


def _named_apart(inputs: list[Input]) -> list[Input]:
    """Samples of one name take the name of the folder above too."""
    times = Counter(each.sample for each in inputs)
    names = [
        "_".join(folders.telling_parts(each.files[0].absolute())[-2:]) or each.sample
        if times[each.sample] > 1 and "sample" not in each.metadata
        else each.sample
        for each in inputs
    ]
    unique = make_index_unique(pd.Index(names))
    return [replace(each, sample=name) for each, name in zip(inputs, unique, strict=True)]
