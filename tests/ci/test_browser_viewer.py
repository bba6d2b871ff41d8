"""The access viewer in a real browser: stepping to a race, from a report and from a verdict."""

import re

import pytest
from jupyter_lab import LAPTOP, browsing, cell_with, choose, open_lesson, serving, write_lesson
from legibility import cut_off, set_theme, worst_contrast
from playwright.sync_api import expect

from gpulab import course

MARKUP = "<img src=x onerror=alert(1)> $a$ & </pre> " + "long" * 30
CELLS = [
    "import gpulab as gl",
    f"""%%wgsl mirror
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
var<workgroup> tile: array<f32, 64>;  // {MARKUP}
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {{
    tile[t] = f32(t);
    y[t] = tile[63 - t];
}}""",
    "gl.check(lambda: mirror(gl.zeros(64), workgroups=2))",
    course.find("missing_barrier").cell,
    """a = gl.randn((80, 32))
gl.explore_access(lambda: gl.matmul(a, a, transpose_b=True, kernel="tiled", tile=8))""",
]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    home = tmp_path_factory.mktemp("viewer")
    with serving(home, "viewer") as address, browsing() as page:
        write_lesson(home, "viewer", CELLS)
        open_lesson(page, address)
        choose(page, "Run", "runmenu:run-all")
        explorer(page).wait_for()
        yield page


def explorer(page):
    return cell_with(page, "explore_access").locator(".gpulab-access")


def step_to(page, cell_text, nth=0):
    cell = cell_with(page, cell_text)
    cell.get_by_role("button", name="Step to it").nth(nth).click()
    return cell.locator(".gpulab-access")


def point_at(viewer, variable, row, column, columns):
    canvas = viewer.get_by_label(f"The cells of {variable}")
    side = canvas.bounding_box()["width"] / columns
    canvas.hover(position={"x": (column + 0.5) * side, "y": (row + 0.5) * side})


def test_one_click_goes_from_a_report_to_the_two_accesses_of_a_race(page):
    viewer = step_to(page, "gl.check(")
    expect(viewer).to_be_in_viewport(ratio=1)
    expect(viewer.locator(".current")).to_contain_text("y[t] = tile[63 - t]")
    expect(viewer.locator(".faulty")).to_have_count(2)
    viewer.get_by_role("button", name="writes tile[63] on line 6").click()
    expect(viewer.locator(".current")).to_contain_text("tile[t] = f32(t)")
    point_at(viewer, "tile", 3, 15, columns=16)
    facts = viewer.locator(".facts")
    expect(facts).to_contain_text("tile[63], in bank 31Stored by thread 63 on line")
    expect(facts).to_contain_text("Loaded by thread 0 on line")

    expect(viewer.locator(".source")).to_contain_text(MARKUP)
    expect(viewer.locator("img")).to_have_count(0)


def test_a_report_shows_the_end_of_a_long_line(page):
    report = cell_with(page, "gl.check(").locator(".jp-RenderedHTML").first
    expect(report).to_contain_text(MARKUP)
    assert cut_off(report) == []


def test_a_race_between_workgroups_is_shown_in_each(page):
    viewer = step_to(page, "gl.check(", nth=1)
    for workgroup in "10":
        viewer.get_by_role("button", name=f"of workgroup {workgroup} writes y[0]").click()
        expect(viewer.get_by_label("Workgroup", exact=True)).to_have_value(workgroup)
        expect(viewer.get_by_role("status")).to_contain_text("a store to y by threads 0–63")


def test_one_click_goes_from_a_verdict_to_its_race(page):
    viewer = step_to(page, "%%exercise")
    expect(viewer.locator(".faulty")).to_contain_text(["block[t] = x[i]", "y[i] = block[t] +"])
    expect(viewer.locator(".parties button")).to_contain_text(["writes block[", "reads block["])


def test_a_workgroup_that_the_page_lacks_comes_from_python(page):
    viewer = explorer(page)
    viewer.get_by_label("Workgroup", exact=True).fill("500")
    expect(viewer.get_by_label("Workgroup", exact=True)).to_have_value("99")
    expect(viewer.get_by_role("status")).to_contain_text("72 loads, 9 stores, 8 barriers")


@pytest.mark.parametrize("theme", ["JupyterLab Dark", "JupyterLab Light"])
def test_it_fits_a_laptop_and_can_be_read(page, theme):
    set_theme(page, theme)
    room = page.locator(".jp-WindowedPanel-outer").bounding_box()["height"]
    for viewer in step_to(page, "gl.check("), step_to(page, "%%exercise"), explorer(page):
        viewer.scroll_into_view_if_needed()
        box = viewer.bounding_box()
        assert box["height"] <= room and box["x"] + box["width"] <= LAPTOP["width"]
        assert cut_off(viewer, may_scroll=".source") == []
        assert worst_contrast(viewer)[0] >= 4.5


def test_keys_play_and_scrubbing_need_no_kernel(page):
    choose(page, "Kernel", "kernelmenu:shutdown")
    page.get_by_text("No Kernel").first.wait_for()
    viewer = explorer(page)
    status = viewer.get_by_role("status")
    status.click()
    for key, words in [
        ("ArrowRight", "a load from a by threads 0–63. 8 sectors in 2 warps"),
        ("ArrowDown", "From the start to the barrier on line"),
        ("ArrowDown", "From barrier 1 to the barrier on line"),
        ("ArrowRight", "after barrier 2: a load from a"),
        ("ArrowLeft", "barrier 2, reached by 64 of 64 threads"),
        ("End", "a store to c"),
        ("Home", "All of"),
    ]:
        page.keyboard.press(key)
        expect(status).to_contain_text(words)
    page.keyboard.press("Space")
    expect(viewer.get_by_role("slider")).to_have_value(re.compile("^[2-9]"))
    viewer.get_by_role("button", name="Pause").click()
    viewer.get_by_role("slider").fill("4")
    expect(status).to_contain_text("barrier 1, reached")
    viewer.get_by_label("The threads of the workgroup").click(position={"x": 4, "y": 4})
    viewer.get_by_role("button", name="Next").click()
    expect(status).to_contain_text("a load from tile_a by thread 0.")
