"""What the viewer's page is sent: the steps, their costs, and where each finding happened."""

import json
import re

import numpy as np
import pytest
from checker_kit import check, kernel
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import gpulab as gl
from gpulab.display.scripts import joined
from gpulab.lab.access import buttons, trace

TILE = "var<workgroup> tile: array<f32, 64>;"
PAIRS = "struct Pair { a: f32, b: vec2f }\nvar<workgroup> pairs: array<Pair, 64>;"


def shown(report):
    """A report's HTML with its buttons, and the traces of its viewer, through JSON."""
    page, viewer = buttons.with_buttons(report._repr_html_(), report)
    return page, json.loads(json.dumps(viewer.traces))


def step_of(sent, party):
    steps = sent["workgroups"][str(party["workgroup"])]["steps"]
    (step,) = (step for step in steps if step["event"] == party["event"])
    return step


def cell_of(sent, party):
    step = step_of(sent, party)
    lane = sent["lists"][step["threads"]].index(party["thread"])
    return step["access"]["base"] + sent["lists"][step["access"]["offsets"]][lane]


RACES = {
    "no barrier": ("tile[t] = 1;\ny[i] = tile[63 - t];", {}, ["store", "load"]),
    "one line": ("y[0] = 1;", {}, ["store", "store"]),
    "round a loop": (
        "for (var n = 0; n < 3; n++) {\ntile[t] = 1;\nworkgroupBarrier();\ny[i] = tile[63 - t]; }",
        {},
        ["load", "store"],
    ),
    "workgroups": ("y[t] = 1;", {"groups": 2}, ["store", "store"]),
    "far workgroups": (
        "if (g == 3) { y[t] = 1; }\nif (g == 90) { let a = y[t]; }",
        {"groups": 99},
        ["store", "load"],
    ),
    "a member": ("pairs[t].b = vec2f();\ny[i] = pairs[63 - t].b.x;", {}, ["store", "load"]),
    "atomics": (
        "if (t == 5) { let a = atomicLoad(&y[1]); }\nif (t == 9) { atomicStore(&y[1], 1u); }",
        {"dtype": "atomic<u32>"},
        ["load", "store"],
    ),
}


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(("body", "options", "kinds"), RACES.values(), ids=RACES)
def test_a_race_is_two_accesses_to_one_cell(body, options, kinds, traced):
    report = check(body, TILE + PAIRS, trace=traced, **options)
    _, (sent,) = shown(report)
    (finding,), (race,) = report.findings, sent["findings"]
    earlier, later = race["parties"]
    assert [step_of(sent, party)["kind"] for party in (earlier, later)] == kinds
    assert cell_of(sent, earlier) == cell_of(sent, later) == race["cell"]
    assert [earlier["row"] + 1, later["row"] + 1] == [finding.other_line, finding.line]
    assert step_of(sent, earlier)["phase"] == step_of(sent, later)["phase"]
    for party, who in zip((later, earlier), finding.invocations, strict=True):
        assert ((party["workgroup"],), (party["thread"],)) == (who.workgroup, who.local)


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("y[i + 1] = 1;", "fault", "Thread 63 of workgroup 0 asks for y[64], which does not"),
        ("y[i + 64] = 1;", "fault", "Thread 0 of workgroup 0 asks for y[64]"),
        ("y[i] = tile[t];", "load", "reads tile[0], which holds nothing yet"),
        ("for (var n = 0; n < 2; n++) { var a: f32; y[i] = a; }", "fault", "reads a, which"),
        ("if (t < 8) { workgroupBarrier(); }", "barrier", "Thread 8 of workgroup 0 misses"),
        ("while (x[0] < 1) { }", "fault", "never leaves the loop"),
        ("y[i] = pow(-1 - x[i], 0.5);", "fault", "makes an undefined value"),
    ],
)
def test_every_other_finding_has_its_step(body, kind, words, traced):
    budget = gl.checker.Budget(loop_turns=20)
    page, (sent,) = shown(check(body, TILE, trace=traced, budget=budget))
    (finding,) = sent["findings"]
    party = finding["parties"][-1]
    assert (step_of(sent, party)["kind"], party["row"]) == (kind, 1)
    assert words in party["text"]
    assert re.findall(r'<button[^>]*data-finding="(\w+)"', page) == [finding["key"]]


def test_each_faulty_launch_has_a_trace():
    x, y = gl.zeros(64), gl.zeros(64)
    kernels = [kernel(body) for body in ("y[0] = 1;", "y[i] = 1;", "y[64] = 1;")]
    _, traces = shown(gl.check(lambda: [one(x, y, workgroups=1) for one in kernels]))
    titles = [[finding["title"] for finding in sent["findings"]] for sent in traces]
    assert titles == [["race on y, line 2"], ["out-of-bounds on y, line 2"]]


@pytest.mark.parametrize("seed", range(3))
def test_the_steps_costs_add_up_to_the_checkers_counts(seed):
    m, k, n = np.random.default_rng(seed).integers(3, 20, 3).tolist()
    a, b = gl.randn((m, k)), gl.randn((n, k))
    report = gl.check(
        lambda: gl.matmul(a, b, transpose_b=True, kernel="tiled", tile=16), trace=True
    )
    (sent,) = gl.explore_access(report).traces
    spaces = {variable["name"]: variable["space"] for variable in sent["variables"]}
    totals = {"storage": 0, "workgroup": 0}
    for workgroup in sent["workgroups"].values():
        for access in (step["access"] for step in workgroup["steps"] if "access" in step):
            totals[spaces[access["variable"]]] += sum(sent["lists"][access["costs"]])
    assert list(totals.values()) == [report.counts.global_sectors, report.counts.bank_conflicts]


@pytest.mark.parametrize(("limit", "value"), [("MAX_STEPS", 10), ("MAX_ACCESSES", 640)])
def test_a_long_trace_is_cut_but_keeps_its_race(monkeypatch, limit, value):
    monkeypatch.setattr(trace, limit, value)
    body = "for (var n = 0; n < 50; n++) { tile[t] = 1; }\ny[i] = tile[63 - t];"
    _, (sent,) = shown(check(body, TILE))
    workgroup = sent["workgroups"]["0"]
    assert (len(workgroup["steps"]), workgroup["omitted"]) == (12, 40)
    assert len({cell_of(sent, party) for party in sent["findings"][0]["parties"]}) == 1


def test_a_shell_adds_a_viewer_only_to_a_report_with_findings(request):
    shell = InteractiveShell.instance()
    request.addfinalizer(InteractiveShell.clear_instance)
    buttons.register(shell)
    with capture_output() as captured:
        assert "text/html" in shell.display_formatter.format(check("y[i] = 1;"))[0]
        shell.display_formatter.format(check("y[0] = 1;"))
    page, viewer = (output.data for output in captured.outputs)
    assert "Step to it" in page["text/html"] and "race in" in page["text/plain"]
    assert "application/vnd.jupyter.widget-view+json" in viewer


def test_modules_are_joined_after_those_that_they_import(tmp_path):
    (tmp_path / "a.js").write_bytes(b'import {\r\n  b,\r\n} from "./b.js";\r\nconst a = b;\r\n')
    (tmp_path / "b.js").write_bytes(b"export const b = 1;\n")
    assert joined(tmp_path).split() == ["export", "const", "b", "=", "1;", "const", "a", "=", "b;"]
