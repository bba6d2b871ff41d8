"""Widgets in a real browser, while a kernel is edited and after the server has restarted."""

from types import SimpleNamespace

import nbformat
import pytest
from jupyter_lab import (
    browsing,
    cell_with,
    choose,
    open_lesson,
    run_cell,
    save,
    serving,
    write_lesson,
)
from legibility import set_theme, worst_contrast
from playwright.sync_api import expect

from gpulab.paths import SHADERS

RACY = """%%wgsl fill
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { y[0] = f32(i / 4u); }"""
# The imports are those of the released lessons.
SETUP = """import gpulab as gl, ipywidgets
from gpulab.lab.dialects import SideBySide, time_dialects
from gpulab.lab.prompt import PromptBox
def run(size): return fill(gl.zeros(size), workgroups=1)
def repeat(text, start):
    return gl.explore(lambda times: text * times, {"times": [1, 2]}, start=start, timing=False)
timings = time_dialects(*gl.randn((2, 8, 8)).numpy(), tiles=[4, 8])"""
CELLS = SimpleNamespace(
    explorer='gl.explore(run, {"size": [4, 8]}, lambda size: gl.zeros(size), check=run)',
    prompt='PromptBox(repeat, "a")',
    dialects="SideBySide(timings)",
    debugger="gl.explore_access(lambda: run(4))",
    report="gl.check(lambda: run(8))",
    foreign="ipywidgets.IntSlider()",
)
REVIVE = "run the cells down to this one"


def output(page, source):
    return cell_with(page, source).locator(".jp-OutputArea").first


def slide(widget):
    widget.locator(".noUi-handle").press("ArrowRight")


def saved_html(home, source):
    cells = nbformat.read(home / "lessons/widgets.ipynb", 4).cells
    return next(cell for cell in cells if cell.source == source).outputs[0].data["text/html"]


def picture(widget):
    return widget.locator("img").first.get_attribute("src")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("widgets")
    write_lesson(home, "widgets", [RACY, SETUP, *vars(CELLS).values()])
    # The checkout's extension, since an installed copy does not follow edits.
    (extensions := home / "share/labextensions").mkdir(parents=True)
    (extensions / "gpulab-wgsl").symlink_to(SHADERS.parent / "labextension")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(extensions.parent))
        yield home


@pytest.fixture(scope="module")
def page():
    with browsing() as page:
        yield page


@pytest.fixture(scope="module")
def first_day(home, page):
    """Moves every widget and saves. Gives what the explorer showed along the way."""
    seen = SimpleNamespace()
    with serving(home, "widgets") as address:
        open_lesson(page, address)
        choose(page, "Run", "runmenu:run-all")
        output(page, CELLS.foreign).locator(".noUi-handle").wait_for()
        explorer, prompt = output(page, CELLS.explorer), output(page, CELLS.prompt)
        save(page)
        seen.first_saved = saved_html(home, CELLS.debugger)
        seen.racy = explorer.inner_text()
        boxes = [each.locator(".widget-vbox").first for each in (explorer, prompt)]
        seen.contrasts = list(map(worst_contrast, boxes))
        set_theme(page, "JupyterLab Dark")  # It stays so on the second day.
        seen.contrasts += map(worst_contrast, boxes)
        explorer.locator(".widget-readout").click(force=True)
        page.keyboard.type("9")
        seen.readout = explorer.locator(".widget-readout").inner_text()

        run_cell(page, "%%wgsl fill", RACY.replace("y[0]", "y[i]"))
        expect(explorer).to_contain_text("The code has changed")
        seen.edited = explorer.inner_text()
        slide(explorer)
        expect(explorer).to_contain_text("✓ Right")
        seen.picture = picture(explorer)

        prompt.get_by_role("textbox").fill("<b>")
        page.keyboard.press("Enter")
        expect(prompt).to_contain_text("<b>")
        slide(prompt)
        expect(prompt).to_contain_text("<b><b>")
        output(page, CELLS.debugger).get_by_role("button", name="Next").click()
        page.wait_for_timeout(1000)  # The debugger tells Python of a step after a pause.
        output(page, CELLS.dialects).get_by_role("button", name="Metal").last.click()
        expect(output(page, CELLS.dialects)).to_contain_text("threadgroup_barrier")
        page.get_by_text("(ipykernel) | Idle").wait_for()
        seen.captions = page.get_by_text(REVIVE).filter(visible=True).count()

        choose(page, "Kernel", "kernelmenu:restart")
        page.get_by_role("button", name="Confirm Kernel Restart").click()
        expect(explorer).to_contain_text(REVIVE)
        seen.after_restart = picture(explorer)
        expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
        save(page)
        page.goto("about:blank")
    return seen


@pytest.fixture(scope="module")
def second_day(home, page, first_day):
    with serving(home, "widgets") as address:
        open_lesson(page, address)
        page.wait_for_timeout(5000)  # ipywidgets looks for each model twice, for two seconds.
        yield page


def test_an_edit_drops_the_old_results(first_day):
    assert "Unsafe" in first_day.racy and "Right" not in first_day.racy
    assert "race" in first_day.racy and "race" not in first_day.edited


def test_findings_and_a_prompt_can_be_read_in_both_themes(first_day):
    assert min(first_day.contrasts)[0] >= 4.5, first_day.contrasts


def test_no_number_can_be_typed_beside_a_slider(first_day):
    assert first_day.readout == "4"


def test_a_widget_turns_into_its_picture_only_when_its_kernel_goes(first_day):
    assert first_day.captions == 0
    assert first_day.after_restart == first_day.picture


def test_every_widget_reopens_as_its_last_picture(home, first_day, second_day):
    shown = {name: output(second_day, source) for name, source in vars(CELLS).items()}
    for name, widget in shown.items():
        text = widget.inner_text()
        assert text.count(REVIVE) == 1 and "Error displaying" not in text, name
    assert "size = 8" in shown["explorer"].inner_text()
    assert picture(shown["explorer"]) == first_day.picture
    assert "<b><b>" in shown["prompt"].inner_text()
    assert "threadgroup_barrier" in shown["dialects"].inner_text()
    assert picture(shown["debugger"]) in saved_html(home, CELLS.debugger) != first_day.first_saved
    assert "race" in shown["report"].inner_text()
    assert not shown["report"].get_by_role("button").count()
    assert "widgets" not in nbformat.read(home / "lessons/widgets.ipynb", 4).metadata


def test_saved_pictures_can_be_read_in_the_dark(second_day):
    expect(second_day.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    for source in vars(CELLS).values():
        assert worst_contrast(output(second_day, source))[0] >= 4.5, source


def test_running_the_cells_brings_them_to_life(second_day):
    choose(second_day, "Run", "runmenu:run-all")
    output(second_day, CELLS.foreign).locator(".noUi-handle").wait_for()
    expect(second_day.get_by_text(REVIVE)).to_have_count(0)
    slide(explorer := output(second_day, CELLS.explorer))
    expect(explorer.locator(".widget-readout")).to_have_text("8")
