"""The first lesson as a student meets it: `gpulab lab`, JupyterLab and a real browser."""

import pytest
from jupyter_lab import browsing, cell_with, choose, open_lesson, run_answer, serving
from playwright.sync_api import expect

from gpulab import course

EXERCISE = course.find("to_celsius")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The welcome lesson, after Run > Run All Cells."""
    with serving(tmp_path_factory.mktemp("browser")) as address, browsing() as page:
        open_lesson(page, address)
        choose(page, "Run", "runmenu:run-all")
        page.get_by_role("link", name="Download your work").wait_for()
        yield page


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
    output = run_answer(page, EXERCISE.name, EXERCISE.solution.replace("- 32.0", "+ 32.0"))
    expect(output).to_contain_text("Does not pass")
    for evidence in ("Wrong values.", "y, expected", "y, got"):
        expect(output.get_by_text(evidence)).to_be_visible()
    assert not output.get_by_text("One line is enough").is_visible()
    output.get_by_text("Hint 1 of").click()
    expect(output.get_by_text("One line is enough")).to_be_visible()

    expect(run_answer(page, EXERCISE.name, EXERCISE.solution)).to_contain_text("✓ Passed")
