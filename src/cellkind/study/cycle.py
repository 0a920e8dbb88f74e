"""The phase of the cell cycle, from how high its genes rank beside equally abundant ones."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.journal import step
from cellkind.matrix import Block, find_values
from cellkind.matrix.sums import gene_moments
from cellkind.matrix.values import with_all_genes
from cellkind.study.gene_sets import locate
from cellkind.study.scores import membership, rank_scores

# From Tirosh et al. 2016 (doi:10.1126/science.aad0501), with today's symbols for MLF1IP (CENPU),
# FAM64A (PIMREG) and HN1 (JPT1).
PHASE_GENES = {
    "S": """
        ATAD2 BLM BRIP1 CASP8AP2 CCNE2 CDC45 CDC6 CDCA7 CENPU CHAF1B CLSPN DSCC1 DTL E2F8 EXO1 FEN1
        GINS2 GMNN HELLS MCM2 MCM4 MCM5 MCM6 MSH2 NASP PCNA POLA1 POLD3 PRIM1 RAD51 RAD51AP1 RFC2
        RPA2 RRM1 RRM2 SLBP TIPIN TYMS UBR7 UHRF1 UNG USP1 WDR76
    """,
    "G2M": """
        ANLN ANP32E AURKA AURKB BIRC5 BUB1 CBX5 CCNB2 CDC20 CDC25C CDCA2 CDCA3 CDCA8 CDK1 CENPA
        CENPE CENPF CKAP2 CKAP2L CKAP5 CKS1B CKS2 CTCF DLGAP5 ECT2 G2E3 GAS2L3 GTSE1 HJURP HMGB2
        HMMR JPT1 KIF11 KIF20B KIF23 KIF2C LBR MKI67 NCAPD2 NDC80 NEK2 NUF2 NUSAP1 PIMREG PSRC1
        RANGAP1 SMC4 TACC3 TMPO TOP2A TPX2 TTK TUBB4B UBE2C
    """,
}
FEWEST_GENES = 5
_CONTROL_SETS = 50
_MAX_RANK = 5000  # even in cycling cells, most of these genes are not abundant


@step
def cell_cycle(cells: AnnData, *, min_z: float = 3.0) -> AnnData:
    """Call each cell's phase: S, G2M, or G1 (which includes resting cells).

    A phase's score is the rank score of its genes less that of control sets, which match them gene
    for gene in how many of these cells detect them. The scores suit `scale(regress=...)`.

    Writes `obs`: `s_score`, `g2m_score`, `phase`.

    Args:
        min_z: A cell is in G1 unless a score is this many of the controls' standard deviations
            above 0. With 0 the rule is Seurat's, which also calls many resting cells S or G2M.
    """
    if not min_z >= 0:
        raise CellkindError(f"min_z must be 0 or more, not {min_z}.")
    found = find_values(with_all_genes(cells))
    phases = locate({phase: genes.split() for phase, genes in PHASE_GENES.items()}, found.genes)
    sizes = [len(phases.get(phase, ())) for phase in PHASE_GENES]
    others = np.setdiff1d(np.arange(found.matrix.n_genes), np.concatenate(list(phases.values())))
    if min(sizes) < FEWEST_GENES or len(others) < _CONTROL_SETS:
        raise CellkindError(
            f"Calling phases needs {FEWEST_GENES} genes of each and {_CONTROL_SETS} other genes. "
            f"These cells have {sizes[0]} of S, {sizes[1]} of G2M and {len(others):,} others."
        )
    detected = gene_moments(found.matrix)[0]
    sets = [rows for genes in phases.values() for rows in _with_controls(genes, others, detected)]
    members = membership(sets, found.matrix.n_genes)
    scores, spreads = found.matrix.collect(partial(_over_controls, members=members)).swapaxes(0, 1)

    cells.obs["s_score"], cells.obs["g2m_score"] = scores.T
    cycling = np.any(scores > min_z * spreads, axis=1)
    codes = np.where(cycling, 1 + scores.argmax(axis=1), 0)
    cells.obs["phase"] = pd.Categorical.from_codes(codes, ["G1", *PHASE_GENES])
    return cells


def _with_controls(genes: np.ndarray, others: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """The genes, and below them rows in which each is replaced by one about as often detected."""
    others = others[np.argsort(detected[others], kind="stable")]
    nearest = np.searchsorted(detected[others], detected[genes]) - _CONTROL_SETS // 2
    # Shuffled, or the first row would have all the rarer stand-ins and the last the commoner.
    steps = np.tile(np.arange(_CONTROL_SETS)[:, None], len(genes))
    steps = np.random.default_rng(0).permuted(steps, axis=0)
    return np.vstack([genes, others[nearest.clip(0, len(others) - _CONTROL_SETS) + steps]])


def _over_controls(block: Block, members: sparse.csr_matrix) -> np.ndarray:
    """Cells x (score, spread of the controls) x phases."""
    scores = rank_scores(block, members, _MAX_RANK).reshape(block.n_cells, len(PHASE_GENES), -1)
    controls = scores[:, :, 1:]
    return np.stack([scores[:, :, 0] - controls.mean(axis=2), controls.std(axis=2)], axis=1)
