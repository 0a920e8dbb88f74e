"""The flags that several commands share. Each is named like the keyword option that it sets."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def flag(text: str, *names: str, **settings: Any) -> Any:
    """An option with its help text."""
    return Option(*names, help=text, **settings)


def number(text: str, **settings: Any) -> Any:
    """An option that takes a number."""
    return flag(text, metavar="N", **settings)


def output_flag(text: str, metavar: str) -> Any:
    """`-o`. A shell leaves the ~ of `--output=~/x` alone, which would make a folder called ~."""
    return flag(text, "--output", "-o", metavar=metavar, callback=_in_home)


def _in_home(path: Path | None) -> Path | None:
    return path and path.expanduser()


DEFAULT_OUTPUT = Path("cellkind-result")
# The sections of the help.
QC = {"rich_help_panel": "Quality control"}
PCA = {"rich_help_panel": "Variable genes and PCA"}
CLUSTERS = {"rich_help_panel": "Clusters and markers"}
LABELS = {"rich_help_panel": "Labelling"}
READING = {"rich_help_panel": "Reading"}

Algorithm = Literal["louvain", "leiden"]

Inputs = Annotated[
    list[Path],
    Argument(metavar="INPUT", help="10x folders, .h5, .h5ad, .rds, tables or a sample sheet."),
]
Output = Annotated[Path, output_flag("The result folder.", "DIR")]
Report = Annotated[bool, flag("Write report.html.")]
Threads = Annotated[int | None, number("Threads to use; all cores by default.", min=1)]
Scheduler = Annotated[str | None, flag("A Dask scheduler to work on.", metavar="ADDRESS")]
Memory = Annotated[str | None, flag("The most memory to use, such as 8GB.", metavar="SIZE")]

Metadata = Annotated[
    Path | None, flag("A table of more columns for the cells.", metavar="FILE", **READING)
]
Layer = Annotated[
    str | None, flag("The matrix to use: X, raw or a layer.", metavar="NAME", **READING)
]
GenesIn = Annotated[
    Literal["rows", "columns"] | None, flag("Where a table has its genes, if unclear.", **READING)
]
Decimal = Annotated[
    Literal[".", ","] | None, flag("A table's decimal mark, if unclear.", **READING)
]
Genome = Annotated[str | None, flag("The genome to keep, of several.", metavar="NAME", **READING)]
Assay = Annotated[str | None, flag("The assay of a Seurat object.", metavar="NAME", **READING)]
RObject = Annotated[
    str | None, flag("The object in an R file with several.", metavar="NAME", **READING)
]
Unfiltered = Annotated[bool, flag("Keep empty droplets.", "--unfiltered", **READING)]
MinDropletCounts = Annotated[
    int | None, number("Call cells at this count, not at the knee.", min=0, **READING)
]
OnDisk = Annotated[
    bool | None,
    flag(
        "Stream an h5ad or zarr input; by default a large one.", "--on-disk/--in-memory", **READING
    ),
]

References = Annotated[
    list[str] | None,
    flag(
        "A name from 'cellkind reference list', or a file. Give several to combine them.",
        "--reference",
        "-r",
        metavar="REFERENCE",
    ),
]
Labels = Annotated[
    str,
    flag(
        "The reference's column of labels, or a table of them as FILE or FILE:COLUMN. "
        "'main' takes its broad labels.",
        metavar="COLUMN",
    ),
]
Method = Annotated[
    Literal["singler", "singler-2019"], flag("Whose SingleR rules to follow.", **LABELS)
]
Genes = Annotated[
    str,
    flag(
        "The genes to compare on: the reference's markers (de), its most variable (sd), or a file "
        "of genes or marker lists.",
        metavar="de|sd|FILE",
        **LABELS,
    ),
]
SinglerOnly = Annotated[bool, flag("Stop after the SingleR columns.", "--singler-only", **LABELS)]
Orthologs = Annotated[bool, flag("Allow human against mouse.", "--orthologs", **LABELS)]
Aliases = Annotated[bool | None, flag("Follow old gene symbols.", **LABELS)]
MarkerMethod = Annotated[
    Literal["medians", "auc", "cohens-d"] | None,
    flag("How to rank the reference's markers.", **LABELS),
]
Aggregate = Annotated[
    bool | None, flag("Pool a single-cell reference; by default a large one.", **LABELS)
]
GeneLengths = Annotated[
    Path | None,
    flag("A GTF or table of lengths, for full-length protocols.", metavar="FILE", **LABELS),
]
