import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import cellkind as ck


def with_pcs(points):
    names = pd.Index([f"cell{number}" for number in range(len(points))])
    return ad.AnnData(obs=pd.DataFrame(index=names), obsm={"X_pca": points})


def all_steps(cells):
    return ck.umap(ck.cluster(ck.neighbors(cells)))


def nearest(points, k):
    return np.argsort(cdist(points, points), axis=1)[:, 1 : k + 1]


def neighbors_kept(points, picture):
    return (nearest(points, 30)[:, :, None] == nearest(picture, 30)[:, None]).any(axis=2).mean()


@pytest.fixture(scope="module")
def pbmc(shared):
    cells = ck.qc(ck.read(shared / "data" / "pbmc3k" / "hg19"), preset="pbmc3k")
    ck.pca(ck.scale(ck.variable_genes(ck.normalize(cells))))
    return ck.neighbors(cells, pcs=10)


@pytest.mark.parametrize("seed", range(5))
def test_pbmc_clusters_are_seurats(pbmc, seurat, seed):
    ck.cluster(pbmc, seed=seed)
    assert pbmc.obsp["connectivities"].nnz == 2 * 95937
    assert list(pbmc.obs["cluster"].cat.categories) == list("012345678")
    assert ck.record(pbmc)["cluster"]["facts"]["modularity"] >= 0.8715
    assert adjusted_rand_score(pbmc.obs["cluster"], seurat("cells")["cluster"]) >= 0.92


def test_pbmc_umap_keeps_neighbours_as_well_as_seurats(pbmc, seurat, seurat_pcs):
    ours = neighbors_kept(seurat_pcs, ck.umap(pbmc).obsm["X_umap"])
    assert ours >= neighbors_kept(seurat_pcs, seurat("cells")[["umap_1", "umap_2"]]) - 0.02


def test_threads_change_no_byte(blobs):
    results = []
    for threads in (1, 2):
        with ck.workers(threads=threads):
            cells = all_steps(with_pcs(blobs(25_000, dims=5, apart=2)))
            ck.cluster(cells, algorithm="leiden", graph="knn", key="leiden", starts=2)
        graph = cells.obsp["connectivities"]
        labels = [cells.obs[key].cat.codes.to_numpy() for key in ("cluster", "leiden")]
        results.append([part.tobytes() for part in (graph.indices, cells.obsm["X_umap"], *labels)])
    assert results[0] == results[1]


def test_tsne_keeps_blobs_apart_on_any_number_of_threads(blobs):
    pictures = []
    for threads in (1, 2):
        with ck.workers(threads=threads):
            pictures.append(ck.tsne(with_pcs(blobs(120))).obsm["X_tsne"])
    np.testing.assert_array_equal(*pictures)
    assert (nearest(pictures[0], 10) % 4 == np.arange(120)[:, None] % 4).all()


@pytest.mark.parametrize("graph", ["snn", "knn"])
def test_unconnected_islands_stay_apart(blobs, graph):
    cells = ck.umap(ck.cluster(ck.neighbors(with_pcs(blobs(1200, centres=24))), graph=graph))
    island = np.arange(1200) % 24
    assert adjusted_rand_score(cells.obs["cluster"], island) == 1
    assert (island[nearest(cells.obsm["X_umap"], 10)] == island[:, None]).all()


def test_copies_of_one_cell_stay_together(blobs):
    points = blobs(900)
    points[:300] = 30
    picture = all_steps(with_pcs(points)).obsm["X_umap"]
    assert (nearest(picture, 5)[:300] < 300).all()


@pytest.mark.parametrize("count", [3, 4, 5, 12, 40])
@pytest.mark.parametrize("dims", [1, 2, 30])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_inputs(blobs, count, dims, spread):
    cells = all_steps(with_pcs(spread * blobs(count, dims)))
    assert np.abs(cells.obsm["X_umap"]).max() < 100
    assert cells.obs["cluster"].notna().all()


def test_less_effort_on_large_data_is_noted(blobs, monkeypatch):
    monkeypatch.setattr("cellkind.graph.steps.EXACT_UP_TO", 50)
    monkeypatch.setattr("cellkind.graph.communities.ENTRIES_FOR_ALL_STARTS", 50)
    record = ck.record(ck.cluster(ck.neighbors(with_pcs(blobs(100)), pcs=10)))
    assert "99% of the true neighbours" in record["neighbors"]["choices"][0]
    assert "2 random starts" in record["cluster"]["choices"][0]


def test_capped_settings_are_noted(blobs):
    with ck.workers(threads=1):
        cells = ck.tsne(ck.neighbors(with_pcs(blobs(12, dims=5))))
    assert ck.record(cells)["neighbors"]["choices"] == [
        "Using 5 PCs, not 30, as no more were computed.",
        "Using 6 neighbours, not 20, as there are only 12 cells.",
    ]
    assert "perplexity of 3" in ck.record(cells)["tsne"]["choices"][0]


def test_corrected_pcs_are_preferred_and_umap_uses_as_many_as_neighbors(blobs):
    cells, corrected = with_pcs(blobs(100)), blobs(100, seed=1)
    cells.obsm["X_pca_harmony"] = corrected
    ck.umap(ck.neighbors(cells, pcs=4))
    expected = ck.umap(with_pcs(corrected[:, :4]))
    np.testing.assert_array_equal(cells.obsm["X_umap"], expected.obsm["X_umap"])
    assert cells.uns["neighbors"]["params"]["use_rep"] == "X_pca_harmony"


def test_scanpy_accepts_the_stored_graph(blobs, tmp_path):
    import scanpy as sc

    all_steps(with_pcs(blobs(200, apart=2))).write_h5ad(tmp_path / "cells.h5ad")
    cells = sc.read_h5ad(tmp_path / "cells.h5ad")
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2, resolution=0.5)
    sc.tl.paga(cells, groups="cluster")
    sc.tl.umap(cells, maxiter=20)
    assert adjusted_rand_score(cells.obs["leiden"], cells.obs["cluster"]) > 0.9
    assert cells.uns["paga"]["connectivities"].shape == (4, 4)
    assert np.isfinite(cells.obsm["X_umap"]).all()


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("neighbors", {"pcs": 0}, "pcs must be"),
        ("neighbors", {"k": 2.5}, "k must be"),
        ("neighbors", {"k": 5000}, "from 2 to 1000"),
        ("neighbors", {"recall": 2}, "recall must be"),
        ("cluster", {"resolution": -1}, "resolution must be"),
        ("cluster", {"resolution": np.nan}, "resolution must be"),
        ("cluster", {"algorithm": "ward"}, "'louvain' or 'leiden'"),
        ("cluster", {"graph": "full"}, "'snn' or 'knn'"),
        ("cluster", {"starts": 0}, "starts must be"),
        ("cluster", {"seed": -1}, "seed must be"),
        ("umap", {"metric": "taxi"}, "'euclidean' or 'cosine'"),
        ("umap", {"min_dist": 3}, "min_dist must be"),
        ("umap", {"epochs": 0}, "epochs must be"),
        ("tsne", {"perplexity": 0}, "perplexity must be"),
    ],
)
def test_bad_options_are_named(blobs, step, options, message):
    with pytest.raises(ck.CellkindError, match=message):
        getattr(ck, step)(ck.neighbors(with_pcs(blobs(50))), **options)


def test_missing_steps_and_too_few_cells_are_named(blobs):
    with pytest.raises(ck.CellkindError, match=r"Run ck\.pca first"):
        ck.umap(ad.AnnData(np.ones((5, 5))))
    with pytest.raises(ck.CellkindError, match=r"Run ck\.neighbors first"):
        ck.cluster(with_pcs(blobs(5)))
    with pytest.raises(ck.CellkindError, match="at least 3 cells"):
        ck.neighbors(with_pcs(blobs(2)))
