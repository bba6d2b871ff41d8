import re

import pytest
from beginners import KERNEL, MISTAKES, damaged, solutions

import gpulab as gl
from gpulab.wgsl.advice import mistakes
from gpulab.wgsl.declarations import entry_points

INTERNALS = re.compile(
    r"naga|wgpu|::|Some\(|\bNone\b|Scalar|Abstract|abstract|Handle|Span|Expression|TypeFlags|"
    r"(?<![\w\])])\[\d+\]|[│┌─]|see msg|\bref<|Jinja|[‹›]"
)


def error_of(source):
    names = entry_points(source)  # An exercise may have several.
    try:
        gl.Kernel(source, entry_point=names[0] if len(names) > 1 else None).compile()
    except gl.ShaderError as error:
        return error
    return None


def assert_readable(error, source):
    message, _, quote = str(error).partition("\n\n")
    assert message.startswith(f"Line {error.line}: "), source
    assert quote == f"{error.line:>5} | {source.split(chr(10))[error.line - 1]}"
    assert not INTERNALS.search(re.sub("`[^`]*`", "", message)), message
    assert len(message) < 500, message


@pytest.mark.parametrize(("old", "new", "advice"), MISTAKES, ids=[new for _, new, _ in MISTAKES])
def test_a_mistake_gets_its_line_and_what_to_write(old, new, advice, caplog):
    source = KERNEL.replace(old, new)
    error = error_of(source)
    assert advice in str(error)
    assert error.line == KERNEL.count("\n", 0, KERNEL.index(old)) + 1
    assert_readable(error, source)
    assert not caplog.records


def test_right_kernels_show_no_mistake():
    assert {mistakes.first_mistake(source) for source in [KERNEL, *solutions()]} == {None}


@pytest.mark.parametrize("has_advice", [True, False])
def test_random_damage_is_explained_at_a_line_with_no_internals(has_advice, monkeypatch):
    if not has_advice:
        monkeypatch.setattr(mistakes, "first_mistake", lambda text: None)
    on_the_line = []
    for source, line in damaged(solutions(), 200, seed=0):
        error = error_of(source)
        if error and "no entry point" not in str(error):
            assert_readable(error, source)
            on_the_line.append(error.line == line)
    # The rest are mostly damaged declarations, which are rightly blamed where they are used.
    assert sum(on_the_line) > 0.8 * len(on_the_line) > 100


@pytest.mark.parametrize(
    "line",
    [
        "y[i] = x[i][0];",
        "y = x - 32;",
        "return 1.0;",
        "if (i) { }",
        "let b = i && i;",
        "let b = p == p;",
        "var v = vec4f(); y[i] = v[4];",
        "let v = vec2f(i, i);",
    ],
)
def test_the_line_is_found_where_the_compiler_names_none(line, monkeypatch):
    monkeypatch.setattr(mistakes, "first_mistake", lambda text: None)
    source = KERNEL.replace("// BODY", line).replace("// TOP", "fn one() -> f32 { return 1; }")
    error = error_of(source)
    assert error.line == 10
    assert_readable(error, source)
