"""The typed tree, against the compiler, the simulator and the specification."""

import contextlib
import itertools
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from checker_cases import CASES, runnable
from checker_kit import needs

import gpulab as gl
from gpulab.checker.builtins import BUILTINS
from gpulab.checker.expressions import Evaluator
from gpulab.checker.subgroups import SUBGROUP_BUILTINS
from gpulab.course.judging import markup
from gpulab.paths import SHADERS
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept
from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.declarations import entry_points
from gpulab.wgsl.expressions import Stage
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.template import render
from gpulab.wgsl.typed import typed

PRELUDE = """struct P { at: vec3f, tags: array<u32, N + 1> } const N = 3; override O = 2u;
@group(0) @binding(0) var<storage, read> x: array<f32>; var<workgroup> hits: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>; fn nothing() {}
@compute @workgroup_size(1) fn main() { let f = x[0]; let i = i32(f); let u = u32(f); \
let b = f > 0; var v = vec3(f); let w = vec3(u); let m = mat2x3(v, v); var p: P;
"""


def program(body):
    """`body` is on line 5."""
    return f"{PRELUDE}{body}\n}}"


def declaration(tree, name):
    nodes = s.walk(tree.names.module["main"])
    return [n for n in nodes if isinstance(n, s.Declaration) and n.name == name][-1]


def compiles(text):
    try:
        first = next(iter(entry_points(text)), None)  # An exercise may have several.
        return bool(gl.Kernel(text, entry_point=first).compile())
    except gl.ShaderError:
        return False


@pytest.mark.parametrize(
    ("expression", "type", "stage"),
    [
        ("1 + N", "abstract integer", Stage.CONSTANT),
        ("vec2(1, 2.5)", "vec2<abstract float>", Stage.CONSTANT),
        ("sqrt(4)", "abstract float", Stage.CONSTANT),
        ("array(1, 2u)", "array<u32, 2>", Stage.CONSTANT),
        ("O * 2", "u32", Stage.OVERRIDE),
        ("1 << u", "i32", Stage.RUNTIME),
        ("select(0, 1.0, b)", "f32", Stage.RUNTIME),
        ("array(1, 2)[i]", "i32", Stage.RUNTIME),
        ("x[i]", "ref<storage, f32>", Stage.RUNTIME),
        ("&x", "ptr<storage, array<f32>>", Stage.RUNTIME),
        ("&hits", "ptr<workgroup, atomic<u32>>", Stage.RUNTIME),
        ("(&p).tags", "ref<function, array<u32, 4>>", Stage.RUNTIME),
        ("p.at.zy", "vec2<f32>", Stage.RUNTIME),
        ("v * m", "vec2<f32>", Stage.RUNTIME),
        ("m * transpose(m)", "mat3x3<f32>", Stage.RUNTIME),
        ("frexp(v).exp", "vec3<i32>", Stage.RUNTIME),
        ("atomicCompareExchangeWeak(&hits, 0, 1).exchanged", "bool", Stage.RUNTIME),
        ("workgroupUniformLoad(&hits)", "u32", Stage.RUNTIME),
        ("subgroupAdd(1)", "i32", Stage.RUNTIME),
        ("bitcast<vec2h>(u) * 2", "vec2<f16>", Stage.RUNTIME),
    ],
)
def test_types_that_the_specification_settles(expression, type, stage):
    tree = typed(program(f"let it = {expression};"))
    value = declaration(tree, "it").value
    assert (tree.faults, str(tree.types[value]), tree.stages[value]) == ([], type, stage)


@pytest.mark.parametrize(
    ("body", "kind", "types"),
    [
        ("y[0] = f * u;", "operands", ["f32", "u32"]),
        ("let a = u + 0.5; y[0] = a;", "operands", ["u32", "abstract float"]),
        ("let a = u << i;", "operands", ["u32", "i32"]),
        ("y[0] = u;", "mismatch", ["u32", "f32"]),
        ("if (u) {}", "mismatch", ["u32", "bool"]),
        ("var a = 0.0; a += v;", "mismatch", ["vec3<f32>", "f32"]),
        ("y[f] = 1;", "not-an-integer", ["f32"]),
        ("f = 2;", "not-assignable", ["f32"]),
        ("x[0] = 2;", "not-assignable", ["ref<storage, f32>"]),
        ("y[0] = v.w;", "no-such-part", ["vec3<f32>"]),
        ("y[0] = max(f, u);", "arguments", ["f32", "u32"]),
        ("y[0] = float(u);", "unknown-name", []),
        ("{ let a = 1.0; } y[0] = a;", "unknown-name", []),
        ("for (var k = 0; k < 2; k += a) { let a = 1; }", "unknown-name", []),
        ("var a: vec3;", "not-a-type", []),
        ("var a: nothing;", "not-a-type", []),
        ("var a: array<f32, N - 3>;", "size", []),
        ("} const a = a + 1; fn other() {", "cycle", []),
        ("} fn other() -> real { return 1;", "unknown-name", []),
        ("let f = 1;", "redeclared", []),
        ("let a = nothing();", "no-result", []),
        ("var a: array<f32, u>;", "not-constant", []),
        ("const a = f;", "not-constant", []),
        ("return 1;", "return", []),
    ],
)
def test_a_wrong_program_has_one_fault_with_its_line_and_types(body, kind, types):
    assert not compiles(program(body))
    (fault,) = typed(program(body)).faults
    assert (fault.kind, fault.line, list(map(str, fault.types))) == (kind, 5, types)


def test_names_follow_scopes():
    body = "let N = f32(N); { let N = N > 1; let max = N; } let it = max(N, 1);"
    tree = typed(program(body + " loop { let k = u; continuing { break if k > 1; } }"))
    found = [str(tree.types[declaration(tree, name)]) for name in ("max", "it")]
    assert (tree.faults, found) == ([], ["bool", "f32"])


def test_the_tree_keeps_what_was_written():
    text = "(u + 0x10u) * 2 - (w).x"
    tree = typed(program(f"for (var k = {text}; k < 9; k++) {{ while b {{ k += 1; }} }}"))
    nodes = list(s.walk(tree.names.module["main"]))
    assert s.spell(declaration(tree, "k").value) == text
    assert [n.keyword for n in nodes if isinstance(n, s.Loop)] == ["for", "while"]
    assert [n.spelling for n in nodes if isinstance(n, s.Assign)] == ["+=", "++"]


def test_the_simulator_runs_the_functions_that_have_signatures():
    assert {*BUILTINS, "bitcast"} == builtins.CONSTANT_FUNCTIONS
    assert set(SUBGROUP_BUILTINS) == builtins.SUBGROUP_FUNCTIONS


def annotated(expression):
    """A `let` of the inferred type, or None if the expression has a fault."""
    tree = typed(program(f"let it = {expression};"))
    return None if tree.faults else f"let it: {tree.types[declaration(tree, 'it')]} = {expression};"


@pytest.mark.parametrize("seed", range(3))
def test_generated_expressions_have_the_type_that_the_compiler_wants(seed):
    rng = random.Random(seed)
    known = ["f", "i", "u", "b", "v", "w", "m", "p.tags[i]", "x[u]"]
    forms = [f"({{}} {op} {{}})" for op in ["+", "-", "*", "/", "%", "&", "^", "<", "==", "<<"]]
    forms += ["(-{})", "(~{})", "({} * 2)", "(0.5 + {})", "{}.zx", "{}[1]", "vec3({})", "f32({})"]
    forms += ["max({}, {})", "dot({}, {})", "select({}, {}, {})", "length({})", "vec4({}, {})"]
    lets = []
    while len(lets) < 60:
        form = rng.choice(forms)
        expression = form.format(*rng.choices(known, k=3))
        if len(expression) < 100 and (let := annotated(expression)):
            known.append(expression)
            lets.append(f"{{ {let} }}")
    gl.Kernel(program("\n".join(lets))).compile()


@pytest.mark.parametrize("operator", ["+", "*", "%", "&", "<", "==", ">>", "&&"])
def test_an_operator_takes_what_the_compiler_lets_it(operator):
    for left, right in itertools.product("fiuw", repeat=2):
        text = program(f"let it = {left} {operator} {right};")
        assert (not typed(text).faults) == compiles(text), text


@pytest.fixture
def compared(monkeypatch):
    """Every expression that the simulator evaluates to numbers, with their type."""
    seen, evaluate = {}, Evaluator.evaluate

    def watched(self, node, scope):
        value = evaluate(self, node, scope)
        if isinstance(value, np.ndarray):
            seen[node] = Numeric(value.dtype, value.shape[:-1])
        return value

    monkeypatch.setattr(Evaluator, "evaluate", watched)
    return seen


def test_every_builtin_gives_the_type_that_the_simulator_computes(compared):
    needs("subgroup")
    values = ["f", "i", "u", "b", "v", "w", "vec3(i)", "mat2x2(v.xy, v.xy)"]
    values += ["v.xy", "vec4(f)", "vec4(i)", "vec4(u)"]
    calls = []
    for name in [*BUILTINS, *SUBGROUP_BUILTINS]:
        last = {"select": ["b"], "ldexp": ["1"], "refract": ["f"]}.get(name, [])
        words, tried = builtins.SIGNATURES[name][0].form.split("->")[0].split(), []
        for value in values:
            given = ["1u" if n and word == "u32" else value for n, word in enumerate(words)]
            tried.append(f"_ = {name}({', '.join(given[: len(given) - len(last)] + last)});")
        wrong = {fault.line for fault in typed(program("\n".join(tried))).faults}
        right = [call for line, call in enumerate(tried, 5) if line not in wrong]
        assert right, name
        calls += right
    # The compiler does not have subgroupElect yet.
    kernel = gl.Kernel(program("\n".join(call for call in calls if "Elect" not in call)))
    report = gl.check(lambda: kernel(gl.ones(1), gl.zeros(1), workgroups=1))
    tree = typed(report.launches[0].source.text)
    results = {node: type for node, type in compared.items() if isinstance(node, s.Call)}
    assert len(results) > len(BUILTINS)
    assert [s.spell(node) for node, type in results.items() if tree.types[node] != type] == []


def assert_typed_as_the_compiler_wants(text):
    """Every expression has a type, and the compiler accepts each `let` with its type written."""
    tree, lines = typed(text), text.split("\n")
    assert tree.faults == [], text
    for declared in tree.names.module.values():
        for node in s.walk(declared):
            if isinstance(node, s.Literal | s.Index | s.Member | s.Unary | s.Chain):
                assert node in tree.types
            elif isinstance(node, s.Declaration) and isinstance(tree.types[node], Numeric):
                written = f"{node.keyword} {node.name}: {tree.types[node]} ="
                if node.keyword in ("let", "var"):
                    plain = f"{node.keyword} {node.name} ="
                    if lines[node.line - 1].count(plain) == 1:
                        lines[node.line - 1] = lines[node.line - 1].replace(plain, written)
    gl.device().gpu.create_shader_module(code="\n".join(lines).replace("enable subgroups;", ""))


def test_the_library_shaders():
    sources = {}
    for name in runnable():
        intercept(
            CASES[name], lambda x: sources.setdefault(x.source.template, x.source.text), Dispatch
        )
    assert len(sources) > 20
    for text in sources.values():
        assert_typed_as_the_compiler_wants(text)


def test_the_solutions_and_the_lesson_shaders():
    texts = []
    for path in SHADERS.rglob("*.wgsl"):
        text = path.read_text(encoding="utf-8")
        if "#if solution" in text:
            texts.append(markup.split(text).solution)
        elif "lessons" in path.parts:
            with contextlib.suppress(gl.Error):  # A template may ask for more than sizes.
                sizes = dict.fromkeys(gl.wgsl.template.variables(text), 4)
                texts.append(render(text, sizes).text)
    texts = list(filter(compiles, texts))
    assert len(texts) > 40
    for text in texts:
        assert_typed_as_the_compiler_wants(text)


def test_damaged_programs_give_faults_and_only_where_the_compiler_objects():
    body = """var t = array(vec2(1, 2), vec2(i)); let q = &p.tags[1]; *q += min(u, 3) << 2;
    switch u { case 1, N { v.x = dot(v, m[0]); } default { atomicAdd(&hits, u); } }
    for (var k = 0u; k < arrayLength(&y); k++) { y[k] = select(f, -f, b && t[0].y > 1); }"""
    tokens, rng, faulty = re.findall(r"\w+|\s+|.", program(body)), random.Random(0), 0
    words = [place for place, token in enumerate(tokens) if token.isalnum()]
    for _ in range(200):
        damaged = list(tokens)
        damaged[rng.choice(words)] = tokens[rng.choice(words)]
        text = "".join(damaged)
        with contextlib.suppress(s.Refusal):
            if typed(text).faults:
                faulty += 1
                assert not compiles(text), (text, typed(text).faults)
    assert faulty > 50


def test_a_launch_does_not_load_the_parser():
    code = "import sys, gpulab as gl; (gl.ones(4) * 2).numpy(); assert 'lark' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
