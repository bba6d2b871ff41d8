"""What to tell a beginner whose kernel does not compile: the line, and what to write instead.

Only the compiler refuses a kernel. Once it has, `mistakes.py` asks these in turn:

1. `grammar.py`, if the text cannot be parsed. It starts with the `habits.py` of other languages.
2. `faults.py`, for what the typed tree found. `vocabulary.py` and `conversions.py` help it.
3. `rules.py`, for the rules of the language that are not about types.

If none of them finds anything, `compiler.py` puts the compiler's own report in plain words.
"""

from typing import NamedTuple


class Advice(NamedTuple):
    """What is wrong and how to mend it. The line counts in the rendered source."""

    line: int
    text: str
