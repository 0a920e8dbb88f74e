"""The report's size and cost, and how fast the viewer answers in Chromium.

python benchmarks/viewer.py [--cells N] [--result DIR]
"""

import argparse
import statistics
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from anndata import AnnData
from harness import print_header, print_row, timed, workload

import cellkind as ck
from cellkind.browser.report import write_report
from cellkind.matrix import log_values
from cellkind.matrix.slots import set_recipe

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from browser.driver import Driver, chromium, viewing

COPIES = 10
NOTE_INPUT = """for (const type of ["keydown", "pointerup"])
  addEventListener(type, (event) => (window.lastInput = event.timeStamp), true);"""


def until_shown(driver: Driver, selector: str) -> float:
    """Seconds from the last key or click (or from opening) until `selector` and the map are there.

    The page keeps the time, since Playwright looks for an element only now and then.
    """
    return driver.page.evaluate(
        """async (selector) => {
          do await new Promise(requestAnimationFrame);
          while (!document.querySelector(selector));
          // Reading a pixel waits until all the cells are drawn.
          const gl = document.querySelector(".surface canvas").getContext("webgl2");
          gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
          return (performance.now() - (window.lastInput ?? 0)) / 1000;
        }""",
        selector,
    )


def measure_report(driver: Driver, cells: AnnData, path: Path) -> None:
    size = f"{cells.n_obs:,}"
    print_row(size, "write the report, s", timed(write_report, cells, path)[0])
    print_row(size, "its size, MB", path.stat().st_size / 1e6)
    tracemalloc.start()
    write_report(cells, path)
    print_row(size, "memory to write it, MB", tracemalloc.get_traced_memory()[1] / 1e6)
    tracemalloc.stop()
    driver.page.goto(path.as_uri())
    print_row(size, "open and draw it, s", until_shown(driver, "[data-drawn]"))
    driver.lasso_left_half()
    seconds = until_shown(driver, ".panel .figure")
    print_row(size, f"lasso ({driver.page.locator('.panel h2').first.inner_text()}), s", seconds)


def measure_viewer(driver: Driver, cells: AnnData, address: str) -> None:
    size, times = f"{cells.n_obs:,}", []
    driver.open(address)
    commonest = cells.var["mean"].nlargest(3).index
    for gene in [*commonest, *np.random.default_rng(0).choice(cells.var_names, 7, replace=False)]:
        driver.page.get_by_label("Gene", exact=True).fill(gene)
        driver.page.keyboard.press("Enter")
        times.append(until_shown(driver, f'[data-drawn="gene:{gene}"]'))
    print_row(size, "a gene, median of 10, s", statistics.median(times))
    print_row(size, "a gene, slowest, s", max(times))
    driver.lasso_left_half()
    for turn in "first", "second":
        driver.press("Compare with the rest")
        seconds = until_shown(driver, "[data-name=comparison]")
        print_row(size, f"compare the lasso with all other cells, {turn} time, s", seconds)
        driver.press("Back to the selection")


def repeated(cells: AnnData) -> AnnData:
    """The same cells several times over, each a little moved on the map."""
    rows = np.tile(np.arange(cells.n_obs), COPIES)
    obs = cells.obs.iloc[rows]
    obs.index = [f"{name}-{copy}" for copy in range(COPIES) for name in cells.obs_names]
    many = AnnData(obs=obs, var=cells.var, uns=dict(cells.uns))
    jitter = np.random.default_rng(0).normal(0, 0.05, (len(rows), 2))
    many.obsm["X_umap"] = cells.obsm["X_umap"][rows] + jitter
    many.obsm["X_pca"] = cells.obsm["X_pca"][rows, :2]
    many.obsm["singler_scores"] = cells.obsm["singler_scores"].iloc[rows].set_axis(obs.index)
    set_recipe(many, "X", log_values(cells).cells(rows))
    return many


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--result", type=Path, help="a folder from `run`, to use as it is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder, report = options.result or Path(scratch, "result"), Path(scratch, "report.html")
        if not options.result:
            counts = ck.read(workload("cells", options.cells))
            ck.write(ck.run(counts, workload("panel", 43, 259)), folder, report=False)
        cells, driver = ck.read(folder, on_disk=False), Driver(browser, 1366, 768)
        driver.page.add_init_script(NOTE_INPUT)
        print_header(["cells", "measure", "value"])
        measure_report(driver, cells, report)
        with viewing(folder) as address:
            measure_viewer(driver, cells, address)
        measure_report(driver, repeated(cells), report)
        if driver.errors:
            raise SystemExit(f"The page had errors: {driver.errors}")


if __name__ == "__main__":
    main()
