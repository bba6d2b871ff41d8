"""Break each shipped shader in small ways, and require the checker to say where.

The mutants come from the text by rule, so they follow the shaders as those change. A mutant that
the checker passes must have its reason in `HARMLESS`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from checker_cases import CASES, runnable

import gpulab as gl
from gpulab.checker import Budget
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept, issue
from gpulab.runtime.transfer import download, upload
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.template import Source

# (kind of mutant, pattern for "file: the line as written", why no finding is the right answer)
CHOOSES = "it chooses between values and protects no access; the op's own tests see the wrong one"
HARMLESS = [
    (
        "guards",
        r"^attention/.*(values = fetch|from_end >= blocks|keys.start >= p.keys)",
        "it only skips work whose loads are clamped, and whose stores have guards of their own",
    ),
    ("guards", r"^elementwise/(power|trig|activations)\.wgsl", CHOOSES),
    ("guards", r"^pool/max: if \(winner < 0", CHOOSES),
    ("guards", r"^(norm|softmax)/\w+: if .*\{ (peak|sum|squares) .?= .*kept", CHOOSES),
    ("guards", r"^softmax/\w+_long: if .*sum \+= ", CHOOSES),
    ("guards", r"team_shuffles.*u < lanes", "it guards a shuffle, which is no access"),
    ("guards", r"team_shuffles.*TEAM_SIZE <= lanes", "it only skips work that is in bounds"),
    (
        "indices",
        r"team_shuffles.*partial\[first \+ i\]",
        "with subgroups of 8 both neighbours are in bounds; the op's own tests see the wrong sum",
    ),
]


@dataclass
class Recording:
    """A launch, and what its tensors held before it: None for one that nothing had written."""

    launch: Dispatch
    before: dict

    @property
    def code(self):
        return strip_comments(self.launch.source.text)

    def replay(self, code, trace=False):
        """The report on running `code` instead, with lines counted in `code` itself."""
        arrays = {
            name: array.new()
            if self.before[name] is None
            else upload(self.before[name], array.device)
            for name, array in self.launch.arrays.items()
        }
        places = tuple((None, line) for line in range(1, code.count("\n") + 2))
        launch = replace(self.launch, source=Source(code, code, places), arrays=arrays)
        budget = Budget(loop_turns=2000)
        return gl.check(lambda: issue(launch), 8, budget=budget, trace=trace)


@cache
def recordings():
    found = []

    def record(launch):
        before = {
            name: download(x) if x.storage.version else None for name, x in launch.arrays.items()
        }
        found.append(Recording(launch, before))
        issue(launch)

    for name in runnable():
        intercept(CASES[name], record, Dispatch)
    return sorted(found, key=lambda recording: len(recording.launch.source.text))


def closing(code, opening):
    """The position of the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in re.compile(r"[(\[{]|[)\]}]").finditer(code, opening):
        depth += 1 if bracket[0] in "([{" else -1
        if depth == 0:
            return bracket.start()
    raise AssertionError("unbalanced brackets")


def line_at(code, position):
    return code.count("\n", 0, position) + 1


def functions(code):
    """Where each function's body starts and ends."""
    starts = {found[1]: code.index("{", found.end()) for found in re.finditer(r"\bfn (\w+)", code)}
    return {name: (start, closing(code, start)) for name, start in starts.items()}


def lines_run_by(code, start, end):
    """The lines from `start` to `end`, and those of the functions that they call."""
    lines = set(range(line_at(code, start), line_at(code, end) + 1))
    bodies = functions(code)
    for name in set(re.findall(r"(\w+)\(", code[start:end])) & bodies.keys():
        lines |= lines_run_by(code, *bodies[name])
    return lines


def rest_of_function(code, position):
    return position, next(end for start, end in functions(code).values() if start < position < end)


# Each rule yields (start, end, replacements, the stretch of code in which the fault must be found).


def barriers(code):
    for found in re.finditer(r"\b(workgroup|storage)Barrier\(\);", code):
        yield *found.span(), [""], None


def guards(code):
    for found in re.finditer(r"\bif \(", code):
        end = closing(code, found.end() - 1)
        body = code.index("{", end), closing(code, code.index("{", end))
        if re.search(r"<|>=|\) == 0u|lane == 0u", code[found.end() : end]):
            leaves = re.match(r"\{\s*return\b", code[body[0] :])
            protected = rest_of_function(code, body[1]) if leaves else body
            yield found.end(), end, ["false" if leaves else "true"], protected
    for found in re.finditer(r"select\(0u, .*, (\w+ < [\w.]+)\)", code):
        yield *found.span(1), ["true"], rest_of_function(code, found.end())


def indices(code):
    names = "|".join(re.findall(r"var<(?:storage|workgroup)[^>]*> (\w+)", code))
    for found in re.finditer(rf"(?<![.\w])(?:{names})\[", code):
        opening = found.end() - 1
        while code[opening] == "[":
            end = closing(code, opening)
            index = code[opening + 1 : end]
            yield opening + 1, end, [f"({index}) - 1", f"({index}) + 1"], (opening, opening)
            opening = end + 1


def sites(rule):
    """For each place in the shaders as written, its edits in each recording that renders it."""
    found = defaultdict(lambda: defaultdict(list))
    for number, recording in enumerate(recordings()):
        code, seen = recording.code, defaultdict(int)
        for edit in rule(code):
            line = line_at(code, edit[0])
            origin = recording.launch.source.origin(line)
            file = origin.file or re.sub(
                r"elementwise/.*", "elementwise/map", recording.launch.name
            )
            seen[line] += 1
            found[f"{file}: {origin.text.strip()}", origin.line, seen[line]][number].append(edit)
    return found


def only_this_barrier_separates(recording, mutant):
    """The pairs of lines whose accesses the mutant, but not the original, has in one phase."""
    (original,) = recording.replay(recording.code, trace=True).launches
    lines = defaultdict(lambda: defaultdict(set))
    for before, after in zip(original.accesses, mutant.accesses, strict=True):
        first = np.flatnonzero(before.group == 0)[:1]
        for old, new in zip(before.phase[first], after.phase[first], strict=True):
            lines[new][old].add(before.origin.line)
    return {
        (earlier, later)
        for merged in lines.values()
        for one in merged
        for other in merged
        if one < other
        for earlier in merged[one]
        for later in merged[other]
    }


def is_caught(rule, recording, edits):
    """Whether a replacement, made at every rendering of a place, is found where it should be."""
    original = recording.code
    for choice in range(len(edits[0][2])):
        code = original
        for start, end, replacements, _ in reversed(edits):
            code = code[:start] + replacements[choice] + code[end:]
        report = recording.replay(code, trace=rule is barriers)
        if report.ok:
            continue
        if rule is barriers:
            pairs = only_this_barrier_separates(recording, report.launches[0])
            races = {(f.other_line, f.line) for f in report.findings if f.kind == "race"}
            assert races and races <= pairs, report
            return True
        lines = set().union(*(lines_run_by(original, *edit[3]) for edit in edits))
        kinds = {"out-of-bounds"} if rule is indices else {"out-of-bounds", "race", "uninitialized"}
        if any(f.kind in kinds and f.line in lines for f in report.findings):
            return True
    return False


def test_every_recording_is_clean_before_it_is_mutated():
    for recording in recordings():
        report = recording.replay(recording.code)
        assert report.ok, report


@pytest.mark.parametrize(("rule", "at_least"), [(barriers, 10), (guards, 25), (indices, 100)])
def test_mutants_are_caught_on_the_right_line(rule, at_least):
    caught, excused, escaped = 0, 0, []
    for (place, line, occurrence), renderings in sites(rule).items():
        if any(is_caught(rule, recordings()[n], edits) for n, edits in renderings.items()):
            caught += 1
        elif any(
            kind == rule.__name__ and re.search(pattern, place) for kind, pattern, _ in HARMLESS
        ):
            excused += 1
        else:
            escaped.append(f"{place} (line {line}, number {occurrence} on it)")
    print(f"{rule.__name__}: {caught} caught, {excused} harmless")
    assert not escaped, "\n".join(escaped)
    assert caught >= at_least
