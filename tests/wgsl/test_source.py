"""What is read from every kernel's source: its directives, its comments, its depth and its uses."""

import pytest
from checker_kit import kernel

import gpulab as gl
from gpulab.wgsl.declarations import enabled, without_extension
from gpulab.wgsl.usage import builtins_used, may_read, uses_subgroups


def run(launch):
    return launch(gl.ones(1), gl.zeros(1), workgroups=1).numpy().tolist()


@pytest.mark.parametrize(
    ("body", "reads"),
    [
        ("y[select(0u, 1u, a == b)] = 1.0;", False),
        ("y[u32(a <= b)].x = 1.0; // @print y[0]", False),
        ("for (y[0] = 1; a < b; y[1] = 2) {}", False),
        ("let n = arrayLength(&y); y[n - 1] = p.y;", False),
        ("{ let y = 2.0; x[0] = y; } atomicStore(&y[0], 1);", False),
        ("y[0] += 1;", True),
        ("y[0]++;", True),
        ("y[u32(y[1])] = 1;", True),
        ("x[u32(y[1])] = 1;", True),
        ("let p = &y[0]; x[0] = *p;", True),
        ("atomicAdd(&y[0], 1);", True),
        ("y[0] = ;", True),
    ],
)
def test_whether_a_buffer_is_read(body, reads):
    text = f"var<storage, read_write> y: array<f32>; fn main() {{\n{body}\n}}"
    assert may_read(text, "y") == reads


def test_only_real_uses_of_built_ins_count():
    assert uses_subgroups("fn f(@builtin( subgroup_size ) n: u32) {}")
    assert uses_subgroups("fn f() { _ = quadSwapX /* lanes */ (1); }")
    own = "fn subgroupSum() {} fn f() { let atomicLoad = abs(1); subgroupSum(); } // subgroupAdd(1)"
    assert not uses_subgroups(own)
    assert builtins_used(own) == {"abs"}


@pytest.mark.parametrize(
    "listed", ["subgroups, f16", "f16,\nsubgroups ,", "f16; enable\nsubgroups"]
)
def test_an_extension_is_taken_out_and_no_line_moves(listed):
    code = without_extension(f"enable {listed};\nfn f() {{}}", "subgroups")
    assert enabled(code) == {"f16"}
    assert code.split("\n").index("fn f() {}") == listed.count("\n") + 1


def test_a_kernel_is_named_after_its_real_entry_point():
    assert gl.Kernel("// @compute fn old\n@workgroup_size(1) @compute fn new() {}").name == "new"


def test_only_a_texture_in_use_is_refused():
    texture = "@group(0) @binding(2) var image: texture_2d<f32>;"
    other = "fn width() -> u32 { return textureDimensions(image).x; }"
    launch = kernel("y[0] = 3;", texture + other, size=1)
    assert run(launch) == [3]
    assert gl.check(lambda: run(launch)).result == [3]
    with pytest.raises(gl.ShaderError, match="image is a texture"):
        kernel("y[0] = f32(width());", texture + other).compile()


@pytest.mark.parametrize(
    "comment",
    ["// {{1, 2}, {3, 4}}", "/* {{1, 2},\n {3, 4}} */", "// {{{1}}} {{", "// {# of", "// {% of"],
)
def test_braces_in_a_comment_are_text_and_tags_beside_them_still_work(comment):
    text = "// {{ n }} {% if n %}wide{% endif %}\n@compute @workgroup_size({{ n // 2 }}) fn f() {}"
    launch = gl.Kernel(f"{comment}\n{text}", n=8)
    assert launch.source.startswith(f"{comment}\n// 8 wide\n")
    assert launch.workgroup_size == (4, 1, 1)


def test_a_malformed_tag_in_code_is_still_an_error_at_its_line():
    with pytest.raises(gl.ShaderError, match="Line 2: The template is malformed"):
        gl.Kernel("// {{1, 2}, {3, 4}}\nconst n = {{ 1 + }};")


NESTED = {
    "parentheses": (1000, lambda n: f"y[0] = {'(' * n}x[0]{')' * n};"),
    "calls": (1000, lambda n: f"y[0] = {'abs(' * n}x[0]{')' * n};"),
    "types": (1000, lambda n: f"var a: {'array<' * n}f32{', 1>' * n}; y[0] = 1;"),
    "else if": (1000, lambda n: "if i > 0 { }" + " else if i + 1 < 2 { y[0] = 1; }" * n),
    "sum": (10_000, lambda n: f"y[0] = f32(1{' + i' * n});"),
    "unary": (10_000, lambda n: f"y[0] = abs({'- ' * n}x[0]);"),
    "swizzles": (10_000, lambda n: f"y[0] = vec2(x[0]){'.xy' * n}.x;"),
    "sums in sums": (100, lambda n: f"y[0] = f32({'(' * n}1{(' + i' * 90 + ')') * n});"),
}


@pytest.mark.parametrize("name", NESTED)
def test_nesting_compiles_up_to_the_limit_and_is_refused_past_it(name):
    limit, body = NESTED[name]
    kernel(body(limit * 95 // 100), size=1).compile()
    for depth in (limit + 1, 3 * limit):
        with pytest.raises(gl.ShaderError, match="Line 2: This is nested more than 1,000 levels"):
            kernel(body(depth), size=1).compile()


@pytest.mark.parametrize("body", ["{ " * 3000 + "}" * 3000, "y[0] = " + "(" * 3000])
def test_blocks_and_unclosed_brackets_count_too(body):
    with pytest.raises(gl.ShaderError, match="nested more than"):
        kernel(body).compile()


def test_length_is_not_depth():
    body = "var ptr = 0u;" + "if ptr < i { ptr += 1; } else { y[0] = (x[0]); }" * 1100
    assert kernel(body).workgroup_size == (64, 1, 1)
