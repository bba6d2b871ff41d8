import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/browser.md",
        "docs/interface.md",
        "docs/kernels.md",
        "docs/replay.md",
        "docs/estimate.md",
    ],
)
def test_the_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert any("assert" in example for example in examples)
    exec(compile("\n".join(examples), page, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text("utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    named = re.findall(r"`((?:shaders|tests|gpulab|notebooks)/[a-z0-9_/.]+)`", text)
    assert [path for path in links + [ROOT / name for name in named] if not path.exists()] == []


def test_the_reading_order_is_as_short_as_it_says():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    files = re.findall(r"(?m)^\| \d+ \| `(\S+)`", text)
    lines = sum(len((ROOT / "gpulab" / file).read_text("utf-8").splitlines()) for file in files)
    assert len(set(files)) == len(files) > 10 and lines < 2000
