import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from colorspacious import cspace_convert
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgba_array
from scipy.spatial.distance import pdist

from cellkind import CellkindError
from cellkind.plots.palette import (
    MISSING_COLOR,
    PALETTE,
    RAMPS,
    UNKNOWN_COLOR,
    colors_for,
    keep_colors,
)

VISIONS = [None, "deuteranomaly", "protanomaly", "tritanomaly"]


def cells_with(**columns):
    return anndata.AnnData(obs=pd.DataFrame(columns).rename(index=str))


def as_seen(colors, vision):
    rgb = to_rgba_array(colors)[:, :3]
    if vision:
        space = {"name": "sRGB1+CVD", "cvd_type": vision, "severity": 100}
        rgb = cspace_convert(rgb, space, "sRGB1").clip(0, 1)
    return cspace_convert(rgb, "sRGB1", "CAM02-UCS")


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize(
    ("n", "normal", "blind"), [(12, 20, 10), (20, 14, 8), (40, 11, 5.9), (64, 9, 4.8)]
)
def test_colours_stay_apart_for_colour_blind_readers(vision, n, normal, blind):
    assert pdist(as_seen([UNKNOWN_COLOR, *PALETTE[:n]], vision)).min() > (
        blind if vision else normal
    )


@pytest.mark.parametrize("vision", VISIONS)
def test_sequential_ramps_can_be_read_by_lightness_alone(vision):
    assert np.all(np.diff(as_seen(RAMPS["expression"], vision)[:, 0]) < 0)
    assert np.all(np.diff(as_seen(RAMPS["score"], vision)[:, 0]) > 0)


def test_a_label_has_one_colour_in_every_column():
    cells = cells_with(
        singler_label=["NK", "B", "B", "T", "DC"],
        cell_type=["T", "T", "B", "unknown", None],
        mine=["T", "Treg", "B", "DC", "DC"],
        later=["Treg", "Treg", "x", "x", "x"],
    )
    singler, called, mine, later = (colors_for(cells, name) for name in cells.obs)
    assert called == {"B": PALETTE[1], "T": PALETTE[0], "unknown": UNKNOWN_COLOR}
    assert [mine[label] for label in ("B", "T", "DC")] == [singler[x] for x in ("B", "T", "DC")]
    assert later["Treg"] == mine["Treg"]
    assert mine["Treg"] not in singler.values()


def test_clusters_keep_their_colours_in_a_subset_and_samples_get_the_best_ones():
    cells = cells_with(cell_type=list("xyz"), cluster=["0", "1", "12"], sample=list("aab"))
    assert colors_for(cells[1:], "cluster") == {"1": PALETTE[1], "12": PALETTE[12]}
    assert colors_for(cells, "sample") == {"a": PALETTE[0], "b": PALETTE[1]}


def test_kept_colours_survive_a_file_and_a_subset(tmp_path):
    cells = cells_with(cell_type=["T", "T", "NK/T", "B"], sample=list("aabb"))
    before = colors_for(cells, "cell_type")
    keep_colors(cells, {"B": "#123456"})
    cells.write_h5ad(tmp_path / "cells.h5ad")
    subset = anndata.read_h5ad(tmp_path / "cells.h5ad")[2:]
    assert colors_for(subset, "cell_type") == {"B": "#123456", "NK/T": before["NK/T"]}
    assert colors_for(subset, "sample") == {"b": PALETTE[1]}


def test_only_hex_colours_are_kept():
    with pytest.raises(CellkindError, match="must look like"):
        keep_colors(cells_with(cell_type=["B"]), {"B": "red"})


labels = st.lists(st.sampled_from([*"abcdef012", "64", "unknown", None]), min_size=9, max_size=9)


@given(labels, labels, labels)
def test_no_two_labels_of_a_column_share_a_colour(first, second, third):
    cells = cells_with(cell_type=first, published=second, mine=third)
    for name, values in cells.obs.items():
        colors = colors_for(cells, name)
        assert set(colors) == set(values.dropna())
        assert len({*colors.values(), MISSING_COLOR}) == len(colors) + 1


def test_past_the_palette_only_the_rarest_labels_repeat_a_colour():
    names = [f"type {n}" for n in range(70)]
    colors = colors_for(cells_with(cell_type=np.repeat(names, range(70, 0, -1))), "cell_type")
    assert [colors[name] for name in names] == [*PALETTE, *PALETTE[:6]]


def test_the_palette_does_not_load_matplotlib():
    code = "import sys, cellkind.plots.palette; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def test_a_column_of_lists_gets_no_colours_and_stops_nothing():
    obs = pd.DataFrame({"chains": [["a"], ["a", "b"]], "label": ["B", "T"]}, ["x", "y"])
    keep_colors(cells := anndata.AnnData(obs=obs))
    assert list(cells.uns["label_colors"]["label"]) == ["B", "T"]
