"""Other users of the machine are refused, and its owner gets in."""

import os
import socket
import stat
import sys
import webbrowser
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
import requests
from flask import Request
from werkzeug.serving import BaseWSGIServer

from cellkind.browser import access
from cellkind.browser.server import listen
from cellkind.cli.main import execute
from cellkind.io.saved_labels import read_edits, save_label

LISTS_SOCKETS = sys.platform == "linux"


@pytest.fixture
def another_user(monkeypatch):
    """The server takes itself for someone else, so the test's connections are a stranger's."""
    monkeypatch.setattr(os, "geteuid", lambda: -2, raising=False)


@pytest.fixture
def no_list(monkeypatch, tmp_path):
    """A system that does not say whose a socket is."""
    monkeypatch.setattr(access, "_SOCKETS", tmp_path / "absent")


def send(method, served, path="", key=None):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        address = served.address.partition("?")[0] + path
        return session.request(method, address, params={"key": key}, json={}, timeout=60)


@pytest.mark.parametrize("situation", ["another_user", "no_list"])
def test_only_the_key_reads_and_edits(served, folder, request, situation):
    save_label(folder, "mine", ["a cell"])
    request.getfixturevalue(situation)
    for key in None, "", "é", served.key[:-1], served.key + "0":
        for answer in send("GET", served, key=key), send("POST", served, "api/undo", key):
            assert answer.status_code == 403
            assert answer.text == "Open the whole address that cellkind view printed, with its key."
    assert len(read_edits(folder)) == 1

    page = send("GET", served, key=served.key)
    assert page.ok and not page.cookies and page.headers["Referrer-Policy"] == "same-origin"
    assert send("POST", served, "api/undo", served.key).ok
    assert read_edits(folder) == []


def test_the_same_user_needs_no_key_where_the_system_can_tell(served):
    assert send("GET", served).status_code == (200 if LISTS_SOCKETS else 403)


def test_a_closed_connection_is_nobodys(monkeypatch):
    with listen(0) as listener, socket.create_connection(listener.getsockname()) as client:
        guard, (accepted, (host, port)) = access.Access(listener), listener.accept()
        request = Request({"REMOTE_ADDR": host, "REMOTE_PORT": port})
        with accepted:
            assert guard.admits(request) == LISTS_SOCKETS
            client.close()
            assert accepted.recv(1) == b""
            monkeypatch.setattr(os, "geteuid", lambda: 0, raising=False)
            assert not guard.admits(request)


def test_the_browser_is_started_without_the_key(written, monkeypatch, capsys):
    opened = Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr(BaseWSGIServer, "serve_forever", BaseWSGIServer.server_close)
    keys = set()
    for _ in range(2):
        assert execute(["view", str(written)]) == 0
        plain, key = capsys.readouterr().out.split()[4].split("?key=")
        address = opened.get(timeout=60)
        assert key not in address and (address == plain) == LISTS_SOCKETS
        keys.add(key)
    assert len(keys) == 2


def test_elsewhere_a_private_file_leads_the_browser_in(served, no_list, driver, analysed):
    with served.address_to_open() as address:
        file = Path(url2pathname(urlsplit(address).path))
        assert served.key not in address
        assert os.name == "nt" or stat.S_IMODE(file.parent.stat().st_mode) == 0o700
        driver.opened.append(served.address)
        driver.open(address)
    assert not file.parent.exists()
    driver.color_by_gene(analysed.var_names[0], analysed.var_names[0])
