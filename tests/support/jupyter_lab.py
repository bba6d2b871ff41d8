"""`gpulab lab` in a real browser: the server, a page, and what a student does there."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # Milliseconds. CI's cores are few and shared.
LAPTOP = {"width": 1366, "height": 768}
# Every cell stays in the page, and no offer of news covers one.
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',
    "apputils-extension/notification": '{"fetchNews": "false"}',
}


@contextmanager
def serving(home, lesson="00_welcome"):
    """Serve the working copy in `home`/lessons, and give the address of one lesson."""
    token = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    for name, text in SETTINGS.items():
        file = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    flags = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--ServerApp.port_retries=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    folders = {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / f"run{port}"),
    }
    command = [sys.executable, "-m", "gpulab", "lab", home / "lessons", *flags]
    with subprocess.Popen(command, env=os.environ | folders) as server:
        try:
            deadline = time.monotonic() + PATIENCE / 1000
            while not list(home.glob(f"run{port}/jpserver-*.json")):
                assert server.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.25)
            yield f"http://127.0.0.1:{port}/lab/tree/{lesson}.ipynb?reset&token={token}"
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(30)
            server.kill()  # Jupyter never stops if it is asked to while a kernel restarts.


def write_lesson(home, name, sources):
    """Put a notebook of these code cells where `serving(home, name)` finds it."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    (home / "lessons").mkdir(exist_ok=True)
    nbformat.write(notebook, home / f"lessons/{name}.ipynb")


@contextmanager
def browsing(viewport=LAPTOP):
    """An empty page."""
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=viewport)
        page.set_default_timeout(PATIENCE)
        yield page
        browser.close()


def open_lesson(page, address):
    page.goto(address)
    page.locator(".jp-Notebook .jp-CodeCell").first.wait_for()
    # The toolbar says idle before there is a kernel too, and running a cell then does nothing.
    page.get_by_text("(ipykernel) | Idle").wait_for()


def choose(page, menu, command):
    """Click an item of a menu, as in choose(page, "Run", "runmenu:run-all")."""
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f".lm-Menu-item[data-command='{command}']").click()


def cell_with(page, text):
    """The first code cell that holds the text."""
    return page.locator(".jp-CodeCell", has=page.locator(".cm-content", has_text=text)).first


def run_cell(page, text, replacement=None):
    """Run the cell that holds the text, after typing over it if asked. Returns its output."""
    cell = cell_with(page, text)
    cell.locator(".cm-content").click()
    if replacement is not None:
        page.keyboard.press("Control+A")
        page.keyboard.insert_text(replacement)
    page.keyboard.press("Control+Enter")
    return cell.locator(".jp-OutputArea")


def run_answer(page, name, source):
    """Type over an exercise's cell and run it. Returns its output."""
    return run_cell(page, f"%%exercise {name}", f"%%exercise {name}\n{source}")


def save(page):
    choose(page, "File", "docmanager:save")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
