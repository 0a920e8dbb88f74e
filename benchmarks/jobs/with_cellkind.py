import os

from job import INPUT, PCS, THREADS, lap, save

import cellkind as ck

for name in ("read", "qc", "normalize", "variable_genes", "pca", "neighbors", "markers"):
    getattr(ck, name)
lap("import")
with ck.workers(threads=THREADS):
    cells = ck.read(INPUT, on_disk="STREAM" in os.environ)
    lap("read")
    cells = ck.qc(cells, preset="pbmc3k")
    ck.variable_genes(ck.normalize(cells))
    lap("genes")
    ck.pca(ck.scale(cells))
    lap("pca")
    ck.neighbors(cells, pcs=PCS)
    lap("neighbors")
    ck.cluster(cells, resolution=0.5)
    lap("clusters")
    ck.umap(cells)
    lap("umap")
    ck.markers(cells)
    lap("markers")
save(
    cells.var_names[cells.var["highly_variable"]],
    pcs=cells.obsm["X_pca"][:, :PCS],
    neighbors=cells.obsp["distances"].indices,
    clusters=cells.obs["cluster"].cat.codes,
    umap=cells.obsm["X_umap"],
)
