"""What the server answers and what it refuses, through Flask's own test client."""

import base64
import errno
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from browser.unpacking import numbers_of, result_in

import cellkind as ck
from cellkind.browser import viewer
from cellkind.browser.server import create_app, listen
from cellkind.io.saved_labels import read_edits


def client_of(folder):
    """A client that is let in; test_access.py is about those that are not."""
    return create_app(viewer.Viewer(folder), SimpleNamespace(admits=lambda _: True)).test_client()


def bits(mask):
    return base64.b64encode(np.packbits(mask)).decode()


@pytest.fixture(scope="module")
def client(written):
    return client_of(written)


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "example.org"}, 400),
        ({"Host": "localhost.example.org", "Origin": "http://localhost.example.org"}, 400),
        ({"Host": "localhost:8000", "Origin": "http://example.org"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    assert client.post("/api/gene", json={"name": "CD3D"}, headers=headers).status_code == status


@pytest.mark.parametrize(
    "path", ["/run.json", "/../result.h5ad", "/static/main.js", "/api/content", "/api/_edits"]
)
def test_no_file_and_no_other_method_is_served(client, path):
    assert client.get(path).status_code == client.post(path, json={}).status_code == 404


def test_a_plain_form_or_link_cannot_change_labels(client):
    assert client.post("/api/undo", data="{}", content_type="text/plain").status_code == 415
    assert client.get("/api/undo").status_code == 405


def test_bad_requests_get_a_message(client, analysed):
    everyone, few = bits(np.ones(analysed.n_obs, bool)), bits(np.arange(analysed.n_obs) < 2)
    for question, details, message in [
        ("gene", {"name": "no such"}, "no gene 'no such'"),
        ("gene", {"name": 3}, "not of type str"),
        ("gene", [], "does not fit"),
        ("explain", {"cell": -1, "result": "singler"}, "no cell -1"),
        ("scores", {"cells": few, "result": "other"}, "no result 'other'"),
        ("compare", {"first": "AAAA"}, "one bit for each"),
        ("compare", {"first": everyone}, "Each side needs"),
        ("compare", {"first": everyone, "second": few}, "share 2 cells"),
        ("recluster", {"cells": few, "resolution": 1}, "needs 10 cells"),
        ("recluster", {"cells": everyone, "resolution": -1}, "resolution"),
        ("cluster_by_scores", {"cells": few, "groups": 0, "result": "singler"}, "from 1 to"),
        ("undo", {}, "no saved label"),
    ]:
        response = client.post(f"/api/{question}", json=details)
        assert response.status_code == 400 and message in response.text


@pytest.mark.parametrize("on_disk", [False, True])
def test_genes_and_clusters_are_the_same_from_memory_and_disk(
    written, analysed, monkeypatch, on_disk
):
    if on_disk:
        monkeypatch.setattr(viewer, "LARGEST_LOADED", 0)
    opened = viewer.Viewer(written)
    assert (opened.cells.X is None) == on_disk
    for gene in analysed.var_names[[0, 300, -1]]:
        values, expected = numbers_of(opened.gene(gene)), analysed[:, gene].X.toarray().ravel()
        assert np.abs(values - expected).max() <= 0.0501
        assert np.array_equal(values > 0, expected > 0)
    chosen = np.arange(analysed.n_obs) % 2 == 0
    clusters = ck.recluster(analysed, chosen).obs["cluster"].cat.categories
    assert opened.recluster(chosen, 0.5)["column"]["categories"] == list(clusters)


def test_a_folder_that_cannot_be_written_gives_a_message(folder, analysed, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    client = client_of(folder)
    # File modes do not stop root, and Windows has none.
    monkeypatch.setattr(Path, "write_text", refuse)
    details = {"cells": bits(np.ones(analysed.n_obs, bool)), "label": "mine"}
    error = client.post("/api/label", json=details).text
    assert "not saved" in error and "Permission denied" in error
    assert result_in(client.get("/").text)["edits"] == []


def test_labels_outlive_a_new_run_and_the_old_page_cannot_edit_it(folder, analysed):
    old = client_of(folder)
    identity = result_in(old.get("/").text)["id"]
    details = {"cells": bits(np.arange(analysed.n_obs) < 30), "label": "mine"}
    assert old.post(f"/api/label?id={identity}", json=details).status_code == 200
    assert len(read_edits(folder)[0].among) >= 100

    ck.write(analysed[10:][::-1].copy(), folder, report=False)
    assert "replaced" in old.post("/api/undo", json={}).text
    assert "Reload" in client_of(folder).post(f"/api/undo?id={identity}", json={}).text
    labels = ck.read(folder).obs["edited_label"]
    assert set(labels.index[labels == "mine"]) == set(analysed.obs_names[10:30])
