"""The language, WGSL. Nothing here needs a device.

Every kernel passes through these, which are quick and never parse a function's body:

1. `template.py` fills in the source, and remembers where each line came from.
2. `declarations.py` reads the top-level declarations, with `constants.py` to work out sizes.
3. `layout.py` places types in memory, and `interface.py` says what a kernel asks of its caller.
4. `nesting.py` refuses what would crash the compiler, and `diagnostics.py` restates its complaints.

The checker and the analyses read the whole tree:

5. `syntax.py` has its nodes, which `parser.py` builds by the grammar in `wgsl.lark`.
6. `names.py` finds the declaration behind each name.
7. `typed.py` gives every expression its type, by the rules in `expressions.py`, `types.py` and
   `builtins.py`.
8. `usage.py`, `context.py`, `behaviour.py` and `divergence.py` answer questions about the tree.
9. `advice/` explains a kernel that does not compile. Of one that does, `hazards.py` says what could
   hang it, and `portability.py` what other compilers would refuse, with `uniformity.py` and
   `direct3d.py`.
"""
