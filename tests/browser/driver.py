"""Working the page as a user does. The viewer's benchmark uses this too."""

import csv
import io
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL with no graphics card
    "--no-first-run",
]


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def viewing(folder):
    """Run `cellkind view`, and give the address that it prints."""
    command = [sys.executable, "-m", "cellkind", "view", str(folder), "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


class Driver:
    """A tab that keeps its console errors and every request that it made."""

    def __init__(self, browser, width=1200, height=700):
        self.page = page = browser.new_page(viewport={"width": width, "height": height})
        self.errors, self.requests, self.opened = [], [], []
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, address):
        self.opened.append(address.resolve().as_uri() if isinstance(address, Path) else address)
        self.page.goto(self.opened[-1])
        self.page.wait_for_selector("[data-drawn], .map.empty")

    def outside_requests(self):
        own = ("data:", "blob:", *(address.partition("?")[0] for address in self.opened))
        return [url for url in self.requests if not url.startswith(own)]

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def go_to(self, tab):
        self.page.locator("nav").get_by_text(tab).click()

    def color_by(self, name):
        self.page.get_by_label("Colour by").select_option(name)
        self.wait_until_drawn(name)

    def color_by_gene(self, typed, gene):
        self.page.get_by_label("Gene", exact=True).fill(typed)
        self.page.keyboard.press("Enter")
        self.wait_until_drawn(f"gene:{gene}")

    def wait_until_drawn(self, name):
        self.page.wait_for_selector(f'[data-drawn="{name}"]')

    def legend(self):
        rows = [entry.split("\n") for entry in self.page.locator(".entry").all_inner_texts()]
        return {name: int(size.replace(",", "")) for name, size in rows}

    def select(self, label):
        self.page.locator(".entry").get_by_text(label, exact=True).click()

    def point(self, across, down):
        """A point of the window, from shares of the map's width and height."""
        box = self.page.locator(".surface").bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def lasso(self, *corners):
        first, *others = [self.point(*corner) for corner in corners]
        self.page.keyboard.down("Shift")
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for corner in others:
            self.page.mouse.move(*corner)
        self.page.mouse.up()
        self.page.keyboard.up("Shift")

    def lasso_left_half(self):
        self.lasso((0.005, 0.005), (0.5, 0.005), (0.5, 0.995), (0.005, 0.995))

    def saved(self, file):
        with self.page.expect_download() as download:
            self.press(f"Save {file}")
        return Path(download.value.path()).read_bytes()

    def saved_rows(self, file):
        return list(csv.DictReader(io.StringIO(self.saved(file).decode("utf-8-sig"))))
