"""Measuring in a real browser whether an output can be read: its contrast, and what is cut off."""

from playwright.sync_api import expect

# Painting a text's backgrounds, and then its colour, on one pixel lets the browser blend them.
_WORST_CONTRAST = """root => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function paint(colour, opacity) {
    Object.assign(pen, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  const ratios = [];
  for (const each of root.querySelectorAll("*")) {
    const words = [...each.childNodes].filter(node => node instanceof Text).map(node => node.data);
    const text = each.matches("select, input[type=number]") ? each.value : words.join("").trim();
    if (!text || !each.checkVisibility() || each.matches(":disabled, option")) continue;
    const styles = [];
    for (let up = each; up; up = up.parentElement) styles.unshift(getComputedStyle(up));
    let [ground, opacity] = [paint("white", 1), 1];
    for (const style of styles) ground = paint(style.backgroundColor, opacity *= style.opacity);
    const ink = paint(styles.at(-1).color, opacity);
    ratios.push([Math.max(ink, ground) / Math.min(ink, ground), text]);
  }
  return ratios.sort((a, b) => a[0] - b[0])[0];
}"""

_CUT_OFF = """(root, mayScroll) => [root, ...root.querySelectorAll("div")].filter(each =>
  each.scrollWidth > each.clientWidth + 1 ||
  (each.scrollHeight > each.clientHeight + 1 && !each.matches(mayScroll))
).map(each => each.className)"""


def worst_contrast(locator):
    """The lowest contrast ratio of any text in an element, as WCAG defines it, and that text."""
    return locator.evaluate(_WORST_CONTRAST)


def cut_off(locator, may_scroll=":not(*)"):
    """The classes of the boxes whose content overflows. Those that `may_scroll` may be too tall."""
    return locator.evaluate(_CUT_OFF, may_scroll)


def set_theme(page, theme):
    """Choose a theme, such as "JupyterLab Dark", from the menu."""
    page.get_by_role("menuitem", name="Settings", exact=True).click()
    page.locator(".lm-Menu-itemLabel", has_text="Theme").first.click()
    page.locator(".lm-Menu-itemLabel").get_by_text(theme, exact=True).click()
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
