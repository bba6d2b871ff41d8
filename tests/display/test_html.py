import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb

from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.listing import Line, listing, numbered

MARKUP = st.text("<>&\"'=/ b;#{}$", max_size=20)
# The background and the text of each.
THEMES = {
    "JupyterLab light": ("#ffffff", "#212121"),
    "JupyterLab dark": ("#111111", "#e0e0e0"),
    "VS Code dark": ("#1f1f1f", "#cccccc"),
}


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(page))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@given(MARKUP)
def test_text_stays_text_at_any_depth_and_in_attributes(text):
    page = Parsed(html.tag("a", [text, None, (html.bold(text) for _ in "12")], href=f"#{text}"))
    assert page.tags == [("a", {"href": f"#{text}"}), ("b", {}), ("b", {})]
    assert page.text == text * 3


@given(MARKUP)
def test_no_helper_lets_markup_through(text):
    table = html.table([[text], [text]], headings=1)
    page = html.notice(
        Colour.RED, html.fold(text, table), html.paragraph(text), html.preformatted(text)
    )
    assert Parsed(page).text == text * 5


@given(st.lists(MARKUP, max_size=4), st.sampled_from(["wgsl", "cuda", None]))
def test_a_listing_keeps_every_character(texts, language):
    assert Parsed(listing([Line("", text) for text in texts], language=language)).text == "".join(
        texts
    )


def test_a_listing_marks_the_lines_given_and_wraps_all():
    tags = Parsed(listing(numbered("let a = 1;\n\nlet b = a;\n", marked={3}))).tags
    styles = [attributes["style"] for name, attributes in tags if name == "pre"]
    assert ["rgba" in style for style in styles] == [False, False, True]
    assert all("pre-wrap" in style for style in styles)


def contrast(*colours):
    """As WCAG defines it."""
    colours = np.array(colours)
    linear = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    luminances = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return luminances.max() / luminances.min()


@pytest.mark.parametrize("theme", THEMES)
def test_all_text_of_a_listing_has_a_contrast_of_4_5_marked_or_not(theme):
    paper, text = (np.array(to_rgb(colour)) for colour in THEMES[theme])
    page = listing(numbered("@compute fn f() { let a = max(1, {{ n }}); } // Why.", marked={1}))
    *rgb, alpha = map(float, re.search(r"background:rgba\((.*?)\)", page)[1].split(","))
    opacity = float(re.search(r"opacity:([.\d]+)", page)[1])
    mixes = set(re.findall(r"in srgb,(#\w+) (\d+)%", page))
    assert len(mixes) >= 5
    for ground in (paper, paper + alpha * (np.array(rgb) / 255 - paper)):
        assert contrast(ground, ground + opacity * (text - ground)) >= 4.5
        for colour, percent in mixes:
            assert contrast(ground, text + int(percent) / 100 * (to_rgb(colour) - text)) >= 4.5, (
                colour
            )
