"""Setting aside what is not a gene, so that it enters no total, and keeping one genome."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.errors import CellkindError, counted, listing
from cellkind.io.options import chosen
from cellkind.journal import note
from cellkind.matrix import find_values
from cellkind.matrix.slots import RECIPES, get_slot, set_recipe

FEATURES = "features"
_TYPE_COLUMNS = ("feature_types", "feature_type")
_GENE_TYPES = re.compile(r"gene[\s_]?expression|gex|rna|genes?", re.IGNORECASE)
_OTHER_TYPES = re.compile(
    r"(antibody|antigen|crispr guide|multiplexing) capture|peaks|custom|adt|hto|atac", re.IGNORECASE
)
# For files that give no types: names that no gene has.
_TYPES_BY_NAME = re.compile(
    r"(?P<Peaks>chr\w+[:-]\d+-\d+$)|(?P<Antibodies>ADT[-_]|.*[-_]TotalSeq[ABC]?$)"
    r"|(?P<Hashtags>(HTO|Hashtag)[-_ ]?[A-Z0-9])|(?P<Unassigned>__[a-z])"
)


def keep_aside(cells: AnnData, kind: str, values: object, features: pd.DataFrame) -> str:
    """Store other features as `obsm[key]`, with their table in `uns["features"][key]`."""
    key = re.sub(r"\W+", "_", kind.lower()).strip("_") or "other"
    while key in cells.obsm:
        key += "_features"
    cells.obsm[key] = values
    cells.uns[FEATURES] = {**cells.uns.get(FEATURES, {}), key: features}
    amount = counted(len(features), f"'{kind}' feature")
    note(f"Set {amount} aside in obsm['{key}'], outside every total.")
    return key


def only_genes(cells: AnnData, layer: str | None) -> AnnData:
    """The cells with antibodies, hashtags, guides and peaks moved to `obsm`."""
    tables = [cells.var] if cells.raw is None else [cells.var, cells.raw.var]
    if not any(_other_types(table).any() for table in tables):
        return cells
    found = find_values(cells, layer)
    types = _other_types(found.genes)
    if types.all():
        raise CellkindError(
            f"There are no genes, only {listing(pd.unique(types))} features. "
            "Give the matrix with gene expression."
        )
    for kind in pd.unique(types[types != ""]):
        values = found.matrix.genes(types == kind).to_scipy()
        keep_aside(cells, kind, values, found.genes[types == kind].copy())
    return _with_genes(cells, lambda genes: _other_types(genes) == "")


def only_genome(cells: AnnData, genome: str | None) -> AnnData:
    """The genes of one genome, told by `var["genome"]` or by a prefix of their names."""
    if genome is None:
        if "genome" in cells.var and len(genomes := set(cells.var["genome"].dropna()) - {""}) > 1:
            note(f"Kept the genes of {listing(sorted(genomes))} together (--genome keeps one).")
        return cells

    def genomes_of(genes: pd.DataFrame) -> pd.Index:
        if "genome" in genes:
            return pd.Index(genes["genome"].astype(str))
        return genes.index.str.extract(r"^([^_]+)_", expand=False).fillna("")

    if known := sorted(set(genomes_of(cells.var)) - {""}):
        if "genome" not in cells.var and (genomes_of(cells.var) == "").mean() > 0.5:
            return cells  # no prefixes: the genome, if there was a choice, was a folder
        chosen(genome, known, "genome")
        return _with_genes(cells, lambda genes: genomes_of(genes) == genome)
    return cells


def _other_types(genes: pd.DataFrame) -> np.ndarray:
    """Each feature's type, or "" for a gene."""
    for column in _TYPE_COLUMNS:
        if column in genes:
            types = pd.Categorical(genes[column].astype(object).fillna("").astype(str))
            kinds = list(types.categories)
            # Some files hold biotypes here, such as protein_coding.
            if any(map(_GENE_TYPES.fullmatch, kinds)) and column == _TYPE_COLUMNS[0]:
                other = ["" if _GENE_TYPES.fullmatch(kind) else kind for kind in kinds]
            else:
                other = [kind if _OTHER_TYPES.fullmatch(kind) else "" for kind in kinds]
            return np.array(other, object)[types.codes]
    matches = map(_TYPES_BY_NAME.match, map(str, genes.index.tolist()))
    return np.array([match.lastgroup if match else "" for match in matches], object)


def _with_genes(cells: AnnData, keep: Callable[[pd.DataFrame], np.ndarray]) -> AnnData:
    stored = {name: get_slot(cells, name) for name in cells.uns.get(RECIPES, ())}
    kept = cells[:, keep(cells.var)].copy()
    if kept.raw is not None:
        raw = kept.raw[:, keep(kept.raw.var)]
        kept.raw = AnnData(raw.X, var=raw.var.copy(), varm=dict(raw.varm))
    for name, (matrix, genes) in stored.items():
        mask = keep(genes)
        set_recipe(kept, name, matrix.genes(mask), genes[mask] if name == "raw" else None)
    return kept
