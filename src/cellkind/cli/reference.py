"""`cellkind reference`: listing, downloading, building and checking references."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Typer

from cellkind.cli import options as shared
from cellkind.cli.command import Command
from cellkind.cli.display import print_table, printable
from cellkind.cli.options import flag, number, output_flag
from cellkind.errors import CellkindError, listing

app = Typer(help="List, download, build and check references.", no_args_is_help=True)

# A label that is right this often is not worth a warning.
_RELIABLE = 0.8


@app.command("list", cls=Command)
def list_(
    reference: Annotated[
        str | None, Argument(metavar="REFERENCE", help="A name or file whose labels to show.")
    ] = None,
    labels: shared.Labels = "label",
) -> None:
    """Show the named references, or the labels of one."""
    import pandas as pd

    from cellkind.references.catalogue import STARTER
    from cellkind.references.download import cache_folder
    from cellkind.references.load import list_references, load_reference

    if reference is not None:
        found = load_reference(reference, labels=labels)
        levels = {"main label": found.main_labels, "label": found.labels}
        table = pd.DataFrame({name: each for name, each in levels.items() if each is not None})
        print(printable(repr(found)))
        print_table([*table, "samples"], table.groupby(list(table)).size().reset_index().to_numpy())
        return
    print_table(
        ["name", "species", "labels", "cached", "tissue"],
        (
            [
                name,
                row.species,
                f"{row.main_labels}/{row.fine_labels}",
                "built in" if name == STARTER else "yes" if row.cached else "no",
                row.tissue + (f"; {row.species} default" if row.default else ""),
            ]
            for name, row in list_references().iterrows()
        ),
    )
    print(f"\nLabels are main/fine. The cache is {cache_folder()}")


@app.command(cls=Command)
def fetch(
    names: Annotated[list[str], Argument(metavar="NAME", help="From 'reference list'.")],
) -> None:
    """Download public panels, for use with no network."""
    from cellkind.references.catalogue import STARTER
    from cellkind.references.panels import fetch_reference

    for name in names:
        print(f"{name} is built in" if name == STARTER else f"{name} is in {fetch_reference(name)}")


@app.command(cls=Command)
def build(
    file: Annotated[
        str, Argument(metavar="FILE", help="Labelled cells or samples, a table, or a panel's name.")
    ],
    output: Annotated[
        Path | None, output_flag("The file to write; NAME-reference.h5ad by default.", "FILE")
    ] = None,
    labels: shared.Labels = "label",
    main_labels: Annotated[
        str | None, flag("Broader labels; label_main if there is one.", metavar="COLUMN")
    ] = None,
    drop: Annotated[
        list[str] | None, flag("Leave out a label; repeatable.", metavar="LABEL")
    ] = None,
    merge: Annotated[
        list[str] | None,
        flag("Rename a label; repeat it to merge several into one.", metavar="OLD=NEW"),
    ] = None,
    scale: Annotated[
        Literal["counts", "linear", "log"] | None, flag("Told from the values by default.")
    ] = None,
    single_cell: Annotated[
        bool | None, flag("Told from the values by default.", "--single-cell/--bulk")
    ] = None,
    layer: shared.Layer = None,
    genes_in: shared.GenesIn = None,
    decimal: shared.Decimal = None,
    assay: shared.Assay = None,
    r_object: shared.RObject = None,
    most_per_label: Annotated[int, number("Thin larger labels to this many cells.")] = 5000,
) -> None:
    """Make a reference file that -r takes with no further options."""
    from cellkind.io.files import stem_of
    from cellkind.references.load import build_reference

    if malformed := [each for each in merge or () if "=" not in each]:
        raise CellkindError(f"--merge takes OLD=NEW, as in 'Naive B=B cell', not '{malformed[0]}'.")
    output = output or Path(f"{stem_of(Path(file).resolve())}-reference.h5ad")
    reference = build_reference(
        file,
        output,
        labels=labels,
        main_labels=main_labels,
        drop=drop or (),
        merge=dict(each.rsplit("=", 1) for each in merge or ()),
        scale=scale,
        single_cell=single_cell,
        layer=layer,
        most_per_label=most_per_label,
        genes_in=genes_in,
        decimal=decimal,
        assay=assay,
        r_object=r_object,
    )
    print(printable(f"{reference}\nWrote {output}"))


@app.command(cls=Command)
def check(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="A name or a file.")],
    labels: shared.Labels = "label",
    folds: Annotated[int, number("Parts that are held out in turn.")] = 5,
    method: shared.Method = "singler",
    seed: Annotated[int, number("For the split into folds.")] = 0,
    threads: shared.Threads = None,
) -> None:
    """Cross-validate a reference: which labels does it confuse?"""
    from cellkind.annotation.crossvalidation import check_reference
    from cellkind.parallel import workers

    with workers(threads=threads):
        found = check_reference(reference, labels=labels, folds=folds, seed=seed, method=method)
    print_table(
        ["label", "samples", "test", "correct", "mistaken for"],
        (
            [
                label,
                row.samples,
                row.test,
                f"{row.correct:.0%}",
                f"{row.mistaken_for} ({row.mistaken:.0%})" if row.mistaken > 0.005 else "",
            ]
            for label, row in found.labels.iterrows()
        ),
    )
    print(f"\nCorrect, as a mean over labels: {found.accuracy:.1%}")
    if len(weak := found.labels.index[found.labels["correct"] < _RELIABLE]):
        print(
            f"Right less than {_RELIABLE:.0%} of the time: {printable(listing(weak, 8))}.\n"
            "'cellkind reference build --merge OLD=NEW' joins labels."
        )
