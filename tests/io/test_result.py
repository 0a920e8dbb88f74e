import errno
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import pandas as pd
import pytest
from simulate import typed_cells

import cellkind as ck
from cellkind.io import result
from cellkind.io.atomic import draining
from cellkind.io.saved_labels import save_label

# Writes 200 cells over an earlier result, and waits to be killed at a chosen call.
WRITER = """
import pathlib, sys, time
import cellkind as ck
from cellkind.io import result

folder, moment, calls = sys.argv[1], sys.argv[2], int(sys.argv[3])
owner = result if moment == "write_table" else pathlib.Path
original = getattr(owner, moment)

def stalling(*args):
    global calls
    if (calls := calls - 1) == 0:
        print("now", flush=True)
        time.sleep(60)
    return original(*args)

cells = ck.read(folder)[:200].copy()
setattr(owner, moment, stalling)
ck.write(cells, folder, report=False)
"""


@pytest.fixture
def folder(tmp_path):
    ck.write(ck.qc(typed_cells()), tmp_path / "out", report=False)
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def kill_writer(folder, moment, calls):
    command = [sys.executable, "-c", WRITER, folder, moment, str(calls)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "now\n"
        writer.kill()


def test_killed_while_writing_leaves_the_earlier_result(folder):
    before = contents(folder)
    kill_writer(folder, "write_table", 2)
    assert contents(folder) == before
    assert ck.read(folder).n_obs == 300
    assert list(folder.rglob("*.h5ad")) == [folder / "result.h5ad"]
    ck.write(typed_cells(), folder, report=False)
    assert not list(folder.glob(".*"))


def test_killed_while_moving_in_gives_the_new_result(folder):
    kill_writer(folder, "replace", 2)
    assert ck.read(folder).n_obs == len(pd.read_csv(folder / "cells.csv")) == 200
    assert not list(folder.glob(".*"))


def test_a_full_disk_leaves_the_earlier_result(folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    before = contents(folder)
    monkeypatch.setattr(result, "write_table", full)
    with pytest.raises(ck.CellkindError, match="No space left"):
        ck.write(typed_cells(), folder, report=False)
    assert contents(folder) == before
    assert not list(folder.glob(".*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_the_earlier_result(folder, tmp_path):
    before = contents(folder)
    typed_cells(5000).write_h5ad(tmp_path / "cells.h5ad")
    command = [sys.executable, "-m", "cellkind", "run", tmp_path / "cells.h5ad", "--no-annotate"]
    with subprocess.Popen([*command, "-o", folder], stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stderr if line.startswith("PCA"))
        job.send_signal(signal.SIGINT)
        assert "Traceback" not in job.stderr.read()
    assert job.returncode == 130
    assert contents(folder) == before


def test_what_the_user_put_there_stays_and_what_is_outdated_goes(folder):
    (folder / "notes.txt").write_text("mine")
    (folder / "cells.csv").write_text("cell,my label\n")
    save_label(folder, "stem", ["cell3"])
    ck.write(typed_cells(), folder, report=False)
    assert (folder / "notes.txt").read_text() == "mine"
    assert (folder / "cells-edited-1.csv").read_text() == "cell,my label\n"
    assert ck.read(folder).obs["edited_label"]["cell3"] == "stem"
    assert not (folder / "removed.csv").exists()


@pytest.mark.parametrize("name", ["cells.csv", "run.json"])
def test_another_programs_file_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ck.CellkindError, match=f"holds {name}"):
        ck.write(typed_cells(), tmp_path, report=False)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(ck.CellkindError, match="newer cellkind"):
        ck.read(folder)


def test_values_left_on_disk_are_written_whole(tmp_path):
    typed_cells(3000).write_h5ad(tmp_path / "cells.h5ad")
    for on_disk in (True, False):
        cells = ck.qc(ck.read(tmp_path / "cells.h5ad", on_disk=on_disk), max_mt=1.5)
        ck.write(ck.normalize(cells), tmp_path / str(on_disk), report=False)
    streamed, held = ck.read(tmp_path / "True"), ck.read(tmp_path / "False")
    assert 1024 < streamed.n_obs < 3000
    assert (streamed.X != held.X).nnz == 0
    assert (streamed.layers["counts"] != held.layers["counts"]).nnz == 0


def test_awkward_metadata_is_written(tmp_path):
    cells = typed_cells(3)
    cells.obs["CD4/CD8"], cells.obs["mixed"] = [0.5, 1, 2], ["a", 1, None]
    cells.obs["barcode"], cells.obs[7] = ["x", "y", "z"], 1
    cells.obs_names.name = "barcode"
    ck.write(cells, tmp_path, report=False)
    obs = ck.read(tmp_path).obs
    assert obs["CD4_CD8"].tolist() == [0.5, 1, 2] and obs["7"].tolist() == [1, 1, 1]
    assert obs["mixed"].cat.add_categories("").fillna("").tolist() == ["a", "1", ""]
    assert obs["barcode"].to_dict() == {"cell0": "x", "cell1": "y", "cell2": "z"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_write_that_the_system_refuses_does_not_crash_hdf5(folder):
    script = """
import resource, sys
import cellkind as ck

cells = ck.read(sys.argv[1])
for most in (2_000, 20_000, 60_000, 300_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, -1))
    try:
        ck.write(cells, sys.argv[1], report=False)
    except ck.CellkindError as error:
        print(error)
"""
    before = contents(folder)
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("Cannot write")) == (0, 4)
    assert "Traceback" not in done.stderr
    assert contents(folder) == before


def test_clusters_that_were_labelled_are_not_mixed_up_with_others_of_their_names(tmp_path):
    cells = ck.run(typed_cells(), annotate=False)
    cells.obs["other"] = (cells.obs["cluster"].astype(int) + 1) % 3
    ck.write(ck.annotate(cells, typed_cells(seed=1), clusters="other"), tmp_path, report=False)
    table = pd.read_csv(tmp_path / "clusters.csv", index_col="cluster")
    truth = cells.obs.groupby("other")["label"].first().tolist()
    assert table["singler_label"].tolist() == table["cell_type"].tolist() == truth
    assert "top_markers" not in table


def test_a_failure_while_draining_is_not_lost(folder, monkeypatch):
    failed = threading.Event()

    def failing(_):
        failed.set()
        raise OSError(errno.EIO, "bad disk")

    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(OSError, match="bad disk"), draining(folder / "cells.csv"):
        assert failed.wait(10)


def test_a_file_held_by_another_program_is_named_and_replaced_later(folder, monkeypatch):
    def held(part, target, replace=Path.replace):
        if target.name == "cells.csv":
            raise PermissionError(errno.EACCES, "held")
        return replace(part, target)

    with (
        monkeypatch.context() as patch,
        pytest.raises(ck.CellkindError, match=r"cells\.csv.*close it"),
    ):
        patch.setattr(Path, "replace", held)
        ck.write(typed_cells(200), folder, report=False)
    assert ck.read(folder).n_obs == len(pd.read_csv(folder / "cells.csv")) == 200


def test_saved_labels_reach_the_table_of_a_new_result(folder, tmp_path):
    save_label(folder, "stem", ["cell3"])
    ck.write(ck.read(folder), tmp_path / "new", report=False)
    assert pd.read_csv(tmp_path / "new/cells.csv")["edited_label"][3] == "stem"


def test_swapped_arguments_are_explained(tmp_path):
    with pytest.raises(ck.CellkindError, match="AnnData and then a folder"):
        ck.write(tmp_path, typed_cells())


def test_an_h5ad_that_was_edited_in_place_is_kept(folder):
    with h5py.File(folder / "result.h5ad", "r+") as file:
        file["obs/label/codes"][0] = 2
    ck.write(typed_cells(), folder, report=False)
    assert ck.read(folder / "result-edited-1.h5ad").obs["label"].iloc[0] == "type 2"


def test_an_interrupted_write_does_not_wait_for_the_report(folder, monkeypatch):
    started, may_end, ended = (threading.Event() for _ in range(3))

    def slow_report(*_):
        started.set()
        may_end.wait(20)
        ended.set()

    def interrupted(*_):
        started.wait(20)
        raise KeyboardInterrupt

    before = contents(folder)
    monkeypatch.setattr(result, "write_h5ad", interrupted)
    with pytest.raises(KeyboardInterrupt):
        result.write_result(typed_cells(), folder, report=slow_report)
    assert not ended.is_set()
    may_end.set()
    assert contents(folder) == before
