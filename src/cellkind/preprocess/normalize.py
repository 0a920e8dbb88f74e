"""Log-normalising."""

from anndata import AnnData

from cellkind.journal import note, step
from cellkind.matrix import find_values, row_totals
from cellkind.matrix.slots import set_slot
from cellkind.matrix.values import on_var_genes


@step
def normalize(cells: AnnData) -> AnnData:
    """Set `X` to log1p(count / the cell's total x 10,000). Log values are never logged again.

    Writes `X`, `layers["counts"]` and `uns["log1p"]`.
    """
    found = find_values(cells)
    matrix = on_var_genes(cells, found)
    sizes = None if matrix.lazy else matrix.sizes()
    if found.kind == "log":
        note("The values are already on a log scale, so they are used as they are.")
    else:
        if found.kind == "linear":
            note("The values are not whole numbers; they are normalised as if they were counts.")
        if found.slot == "X" and not matrix.lazy:
            cells.layers["counts"] = cells.X
        elif found.slot != "counts":
            set_slot(cells, "counts", matrix, sizes)
        matrix = matrix.log_normalized(row_totals(found.matrix))
    set_slot(cells, "X", matrix, sizes)
    cells.uns["log1p"] = {}
    return cells
