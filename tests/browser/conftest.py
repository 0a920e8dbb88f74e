"""A small real result whose labels look like markup and formulas, and a browser to open it in."""

import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from browser.driver import Driver, chromium, chromium_path
from browser.hostile import FORMULA, MARKUP

import cellkind as ck
from cellkind.browser.access import Access
from cellkind.browser.server import listen, server_for
from cellkind.browser.viewer import Viewer
from cellkind.references.starter import demo_split


@pytest.fixture(scope="session")
def demo():
    """Cells from two samples, and a reference with fine and main labels but no progenitors."""
    cells, reference = demo_split()
    cells.obs["sample"] = pd.Categorical(np.resize(["<i>left", "@right"], cells.n_obs))
    reference = reference[reference.obs["label"] != "Progenitor"].copy()
    names = reference.obs["label"].astype(str)
    reference.obs["label"] = names.replace({"B cell": MARKUP, "NK cell": FORMULA})
    reference.obs["label_main"] = np.where(names == "Myeloid cell", "myeloid", "lymphoid")
    return cells, reference


@pytest.fixture(scope="session")
def analysed(demo):
    return ck.run(*demo, min_genes=200)


@pytest.fixture(scope="session")
def written(analysed, tmp_path_factory):
    """The result folder, for tests that only read it."""
    folder = tmp_path_factory.mktemp("result")
    ck.write(analysed, folder)
    return folder


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "result")


@pytest.fixture
def served(folder):
    """The access to a running viewer of `folder`."""
    with listen(0) as listener:
        server = server_for(Viewer(folder), access := Access(listener), listener)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield access
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("needs chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def driver(browser):
    """A tab that must end with no console error and no request to any other address."""
    tab = Driver(browser)
    yield tab
    tab.page.close()
    assert tab.errors == []
    assert tab.outside_requests() == []
