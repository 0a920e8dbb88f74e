"""The help, and what differs between shells and systems."""

import os
import re
import subprocess
import sys

import pytest
import typer
from simulate import typed_cells

from cellkind.cli.main import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_lists_every_flag(command, name):
    status, said = command(name, "--help")
    flags = {flag for each in COMMANDS[name].params for flag in each.opts if flag.startswith("--")}
    assert status == 0 and flags <= set(re.findall(r"--[a-z0-9-]+", said))


def test_a_long_help_has_sections(command):
    assert re.search(r"\nQuality control:\n  --min-genes N ", command("run", "--help")[1])


@pytest.mark.parametrize("words", [[], ["reference"]])
def test_no_summary_of_a_command_is_cut_short(command, monkeypatch, words):
    monkeypatch.setenv("COLUMNS", "80")
    assert "..." not in command(*words, "--help")[1].partition("Commands:")[2]


def test_a_bad_choice_stops_recluster_before_it_reads(command):
    status, said = command("recluster", "absent", "--cells", "a=1", "-o", "x", "--algorithm", "k")
    assert status == 2 and "louvain" in said


@pytest.fixture
def labelled(tmp_path):
    cells = typed_cells(30)
    cells.obs["cell_type"] = "T ü 細胞"
    cells.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


def test_a_tilde_that_the_shell_left_is_the_home_folder(command, labelled, tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert command("proportions", labelled, "--output=~/shares.csv")[0] == 0
    assert (tmp_path / "home/shares.csv").exists()


def test_a_piped_table_keeps_its_letters_under_a_windows_code_page(labelled):
    words = [sys.executable, "-m", "cellkind", "proportions", labelled]
    table = subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert table.decode().startswith("sample,T ü 細胞\n")
