"""gpulab/caller.py reads bytecode, which each Python changes. CI runs these on several."""

import sys

import pytest

from gpulab import caller

# So many names and constants that each later instruction needs an EXTENDED_ARG.
CROWD = "; ".join(f"v{n} = {n}.5; _ = spy.a{n}" for n in range(300))
SCOPES = {
    "module": "{}",
    "function": "def f(x=x):\n    {}\nf()",
    "global": "def f():\n    global x\n    {}\nf()",
    "closure": "def f(x=x):\n    lambda: x\n    {}\nf()",
    "class": "class C:\n    {}",
    "crowded module": CROWD + "; y = x; del x; x = y\n{}",
    "crowded function": "def f(y=x):\n    " + CROWD + "; x = y\n    {}\nf()",
    "hot loop": "def f(x=x):\n    for _ in range(3000):\n        {}\nf()",
}


class Spy:
    """Asks as a Tensor does, and keeps the answers."""

    def __init__(self):
        self.answers = set()

    @property
    def size(self):
        self.answers.add(caller.is_calling_attribute())
        return lambda *args, **keywords: None

    def __iadd__(self, other):
        self.answers.add(caller.is_updating_variable())
        return self

    def __getitem__(self, key):
        return self

    def __setitem__(self, key, value):
        pass

    def __getattr__(self, name):
        return self


# A Tensor's methods lie inside the package, whose frames are not the user's.
Spy.__iadd__.__code__ = Spy.__iadd__.__code__.replace(co_filename=caller.__file__)

LINES = {
    "x.size(0)": True,
    "x.size()": True,
    "x.size(dim=0)": True,
    "x.size": False,
    "str(x.size)": False,
    "[x.size][0](1)": False,
    "x += 1": True,
    "x += 1; y = x": True,
    "x[0] += 1": False,
    "x[1:2] += 1": False,
    "x[:, 1] += 1": False,
    "x[x:x] += 1": False,
}


@pytest.mark.parametrize("traced", [False, True], ids=["plain", "under a debugger"])
@pytest.mark.parametrize("scope", SCOPES)
def test_it_tells_how_the_line_was_written(scope, traced):
    def tracer(frame, event, argument):
        return tracer

    before, answers = sys.gettrace(), {}
    sys.settrace(tracer if traced else before)
    try:
        for line in LINES:
            spy = Spy()
            exec(SCOPES[scope].format(line), {"x": spy, "spy": spy})
            answers[line] = spy.answers
    finally:
        sys.settrace(before)
    assert answers == {line: {answer} for line, answer in LINES.items()}
