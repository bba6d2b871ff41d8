import re
from html import unescape

import pytest

from gpulab.lab import show_shader
from gpulab.paths import SHADERS


def test_a_shader_is_shown_as_its_file_has_it():
    name = "matmul/3_tiled.wgsl"
    lines = (SHADERS / name).read_text().splitlines()
    html = show_shader(name)._repr_html_()
    shown = [unescape(re.sub("<[^>]*>", "", line))[5:] for line in re.split("<pre[^>]*>", html)[1:]]
    assert shown == lines
    assert ">fn</span>" in html
    part = show_shader(name, start="for (", stop="workgroupBarrier").text.splitlines()
    assert ("for (" in part[0], "workgroupBarrier" in part[-1]) == (True, True)
    for markers in ({"start": "<gone>"}, {"start": "for (", "stop": "<gone>"}):
        whole = show_shader(name, **markers)
        assert whole.text.splitlines() == lines
        assert "&lt;gone&gt;&#39; was not found" in whole.html
    for wrong in ("matmul/tiled.wgsl", "../pyproject.toml"):
        with pytest.raises(ValueError, match="nearest"):
            show_shader(wrong)
