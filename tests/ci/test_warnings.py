"""The warnings about browsers, against Chrome's own compiler. This takes under a minute."""

import re
from collections import Counter

from beginners import damaged, solutions
from dawn import dawn_errors
from unportable import ACCEPTED, KERNEL, REFUSED, mutants

import gpulab as gl
from gpulab.wgsl.portability import portability_warnings
from gpulab.wgsl.template import render


def compiles(source):
    try:
        gl.Kernel(source).compile()
    except gl.Error:
        return False
    return True


def test_dawn_refuses_and_accepts_the_examples_as_they_say():
    bodies = {body: True for body, _, _ in REFUSED} | dict.fromkeys(ACCEPTED, False)
    errors = dawn_errors(KERNEL.replace("BODY", body) for body in bodies)
    assert dict(zip(bodies, map(bool, errors), strict=True)) == bodies


def test_the_warnings_agree_with_dawn_on_the_solutions_and_their_mutants():
    right = solutions()
    changed = [*mutants(right, 2000, seed=0), *(text for text, _ in damaged(right, 2000, seed=0))]
    sources = [source for source in dict.fromkeys([*right, *changed]) if compiles(source)]
    tally, wrong = Counter(), []
    for source, errors in zip(sources, dawn_errors(sources), strict=True):
        warnings = [w for w in portability_warnings(render(source, {})) if w.kind != "windows"]
        tally[warnings[0].kind if warnings else "accepted"] += 1
        # Dawn stops at its first error, so that is the only line to compare.
        line = int(re.match(r"line (\d+)", errors[0])[1]) if errors else None
        if line not in ([warning.origin.line for warning in warnings] or [None]):
            wrong.append((errors, [str(warning) for warning in warnings], source))
    print(f"{len(sources)} sources, {len(wrong)} disagreements: {dict(tally)}")
    assert not wrong
    assert len(tally) >= 5 and tally["accepted"] < 0.8 * len(sources)
