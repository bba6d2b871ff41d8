"""The first lesson as a student meets it: `gpulab lab`, JupyterLab and a real browser."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from gpulab import course

PATIENCE = 180_000  # Milliseconds. CI's cores are few and shared.
EXERCISE = course.find("to_celsius")
# Every cell stays in the page, and no offer of news covers one.
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',
    "apputils-extension/notification": '{"fetchNews": "false"}',
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    home, token = tmp_path_factory.mktemp("browser"), secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    for name, text in SETTINGS.items():
        file = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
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
    folders = {"JUPYTER_CONFIG_DIR": str(home / "config"), "JUPYTER_RUNTIME_DIR": str(home / "run")}
    command = [sys.executable, "-m", "gpulab", "lab", home / "lessons", *flags]
    with subprocess.Popen(command, env=os.environ | folders) as server:
        try:
            deadline = time.monotonic() + PATIENCE / 1000
            while not list(home.glob("run/jpserver-*.json")):
                assert server.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.25)
            yield f"http://127.0.0.1:{port}/?token={token}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def page(address):
    """The welcome lesson, after Run > Run All Cells."""
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(PATIENCE)
        page.goto(address)
        page.locator(".jp-Notebook .jp-CodeCell").first.wait_for()
        # The toolbar says idle before there is a kernel too, and Run All then does nothing.
        page.get_by_text("(ipykernel) | Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu-item[data-command='runmenu:run-all']").click()
        page.get_by_role("link", name="Download your work").wait_for()
        yield page
        browser.close()


def cell_with(page, text):
    return page.locator(".jp-CodeCell", has=page.locator(".cm-content", has_text=text)).first


def run_answer(page, source):
    """Type over the exercise's cell and run it. Returns its output."""
    cell = cell_with(page, f"%%exercise {EXERCISE.name}")
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(f"%%exercise {EXERCISE.name}\n{source}")
    page.keyboard.press("Control+Enter")
    return cell.locator(".jp-OutputArea")


def test_the_lesson_runs_without_an_error(page):
    outputs = page.locator(".jp-OutputArea-output")
    expect(outputs.filter(has_text="threads agree with NumPy")).to_have_count(1)
    assert not page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
    assert not outputs.filter(has_text="javascript error").count()


def test_wgsl_is_highlighted(page):
    editor = cell_with(page, "%%wgsl").locator(".cm-content")
    editor.scroll_into_view_if_needed()
    expect(editor).to_have_attribute("data-language", "wgsl")
    tokens = [editor, *(editor.get_by_text(text, exact=True).first for text in ("fn", "@compute"))]
    assert len({token.evaluate("e => getComputedStyle(e).color") for token in tokens}) == 3


def test_dragging_a_slider_changes_the_plot(page):
    cell = cell_with(page, "gl.explore(")
    plot, handle = cell.locator("img[alt=timing]"), cell.locator(".noUi-handle")
    before, setting = plot.get_attribute("src"), cell.locator(".widget-readout").inner_text()
    handle.hover()
    track = cell.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + 0.7 * track["width"], track["y"], steps=8)
    page.mouse.up()
    expect(cell.locator(".widget-readout")).not_to_have_text(setting)
    expect(plot).not_to_have_attribute("src", before)
    expect(plot).to_be_visible()
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_a_wrong_answer_is_explained_and_a_right_one_passes(page):
    output = run_answer(page, EXERCISE.solution.replace("- 32.0", "+ 32.0"))
    expect(output).to_contain_text("Does not pass")
    for evidence in ("Wrong values.", "y, expected", "y, got"):
        expect(output.get_by_text(evidence)).to_be_visible()
    assert not output.get_by_text("One line is enough").is_visible()
    output.get_by_text("Hint 1 of").click()
    expect(output.get_by_text("One line is enough")).to_be_visible()

    expect(run_answer(page, EXERCISE.solution)).to_contain_text("✓ Passed")
