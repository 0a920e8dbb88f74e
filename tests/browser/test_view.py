"""`cellkind view`, driven in Chromium."""

import socket

import numpy as np
import pandas as pd
import pytest
from browser.driver import viewing
from browser.hostile import FORMULA, MARKUP
from playwright.sync_api import expect
from werkzeug.serving import BaseWSGIServer

import cellkind as ck
from cellkind.annotation.singler.explain import explain
from cellkind.cli.main import execute
from cellkind.differential.markers import compare

expect.set_options(timeout=60_000)  # a first answer may have to compile


@pytest.fixture
def address(served):
    return served.address


def relabel(driver, label):
    driver.page.get_by_label("New label").fill(label)
    driver.page.keyboard.press("Enter")
    expect(driver.page.get_by_role("status")).to_contain_text(f"labelled “{label}”")


def test_gene_lasso_compare_relabel_and_restart(driver, folder, analysed):
    computed = (folder / "result.h5ad").read_bytes()
    label = f"{FORMULA} {MARKUP}"
    with viewing(folder) as address:
        driver.open(address)
        gene = analysed.var_names.difference(analysed.uns["markers"]["gene"])[0]
        driver.color_by_gene(gene.lower(), gene)
        driver.lasso_left_half()
        chosen = [row["cell"] for row in driver.saved_rows("selection.csv")]
        across = analysed.obsm["X_umap"][:, 0]
        sure = np.abs(side := (across - across.min()) / np.ptp(across) - 0.5) > 0.005
        assert np.array_equal(analysed.obs_names.isin(chosen)[sure], side[sure] < 0)

        driver.press("Compare with the rest")
        found, expected = (
            pd.DataFrame(driver.saved_rows("comparison.csv")),
            compare(analysed, chosen),
        )
        assert found["gene"].tolist() == expected["gene"].tolist()
        assert np.allclose(found["log2_fold_change"].astype(float), expected["log2_fold_change"])
        driver.press("Back to the selection")
        relabel(driver, label)

    with viewing(folder) as address:
        driver.open(address)
        assert driver.legend()[label] == len(chosen)
        driver.go_to("Cell types")
        assert f"'{label}" in [row["label"] for row in driver.saved_rows("cell_types.csv")]

    back = ck.read(folder).obs
    assert back.index[back["edited_label"] == label].tolist() == chosen
    assert back["cell_type"].tolist() == analysed.obs["cell_type"].tolist()
    assert (folder / "result.h5ad").read_bytes() == computed


def test_renaming_and_undoing(driver, address, folder):
    driver.open(address)
    before = driver.legend()
    driver.press("Rename T cell")
    relabel(driver, "T lymphocyte")
    renamed = {name.replace("T cell", "T lymphocyte"): size for name, size in before.items()}
    assert driver.legend() == renamed
    driver.select(MARKUP)
    relabel(driver, FORMULA)
    assert driver.legend()[FORMULA] == before[FORMULA] + before[MARKUP]

    driver.press(f"Undo “{FORMULA}")
    driver.press("Undo “T lymphocyte")
    driver.wait_until_drawn("cell_type")
    assert driver.legend() == before
    assert "edited_label" not in ck.read(folder).obs


def test_two_selections_are_compared_and_one_is_split(driver, address, analysed):
    driver.open(address)
    driver.select("T cell")
    driver.press("Keep to compare")
    driver.select(MARKUP)
    driver.press("Compare with T cell")
    labels = analysed.obs["cell_type"]
    expected = compare(analysed, labels == MARKUP, labels == "T cell")
    assert [row["gene"] for row in driver.saved_rows("comparison.csv")] == list(expected["gene"])

    driver.select("Myeloid cell")
    driver.press("Cluster by score")
    driver.wait_until_drawn("Score cluster")
    outside = (labels != "Myeloid cell").sum()
    assert list(driver.legend()) == ["0", "1", "2", "3", "no value"]
    assert driver.legend()["no value"] == outside

    driver.select("no value")
    driver.press("Re-cluster")
    driver.wait_until_drawn("Subcluster")
    again = ck.recluster(analysed, labels != "Myeloid cell").obs["cluster"].value_counts()
    assert driver.legend() == {**again, "no value": analysed.n_obs - outside}
    expect(driver.page.get_by_label("Embedding")).to_have_value("subset")


def test_a_clicked_cell_is_explained_at_the_level_in_use(driver, address, analysed):
    driver.open(address)
    points = analysed.obsm["X_umap"]
    cell = int(points[:, 0].argmin())
    box = driver.page.locator(".surface").bounding_box()
    size = np.array([box["width"], box["height"]])
    middle, scale = (points.min(0) + points.max(0)) / 2, ((size - 68) / np.ptp(points, 0)).min()
    driver.page.mouse.click(*driver.point(*0.5 + (points[cell] - middle) * [1, -1] * scale / size))
    panel = driver.page.locator(".panel")
    expect(panel).to_contain_text(analysed.obs_names[cell])
    for result in "singler", "singler_main":
        driver.color_by(f"{result}_label")
        expect(panel).to_contain_text(f"SingleR chose {analysed.obs[f'{result}_label'].iloc[cell]}")
        rounds = explain(analysed, cell, result=result).rounds
        expect(panel.locator(".figure")).to_have_count(len(rounds))
        expect(panel.locator(".figure").first).to_contain_text(f"{rounds[0].scores.iloc[0]:.3f}")


def test_a_refusal_is_shown_and_nothing_is_saved(driver, address, folder):
    driver.open(address)
    driver.select("T cell")
    driver.press("Relabel")
    expect(driver.page.get_by_role("alert")).to_contain_text("A label is one line")
    assert not (folder / "saved_labels.json").exists()
    assert "status of 400" in driver.errors.pop()


@pytest.mark.parametrize("words", [[], ["cellkind-result/report.html"]])
def test_the_command_finds_the_default_folder_and_that_of_a_report(folder, monkeypatch, words):
    monkeypatch.chdir(folder.rename(folder.with_name("cellkind-result")).parent)
    monkeypatch.setattr(BaseWSGIServer, "serve_forever", BaseWSGIServer.server_close)
    assert execute(["view", *words, "--no-open"]) == 0


def test_the_command_names_a_wrong_folder_and_a_taken_port(tmp_path, written, capsys):
    assert execute(["view", str(tmp_path), "--no-open"]) == 1
    assert "is not a result" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert execute(["view", str(written), "--no-open", "--port", str(port)]) == 1
    assert f"Port {port} cannot be used" in capsys.readouterr().err
