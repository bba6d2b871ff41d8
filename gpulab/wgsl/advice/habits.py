"""Spellings from Python, C and CUDA that WGSL's grammar has no place for.

Each rule reads one line, and matches nothing that is right in WGSL.
"""

import re
from collections.abc import Callable

from gpulab.wgsl.advice.vocabulary import FOREIGN_TYPES, function_advice

Rule = Callable[[re.Match[str]], str]
_RULES: list[tuple[str, Rule]] = []

_TYPES = {name: name for name in ("f32", "f16", "i32", "u32", "bool")} | FOREIGN_TYPES
_PARTS = {
    "TYPE": rf"\b(?:{'|'.join(sorted(_TYPES, key=len, reverse=True))}|auto|vec[234][fiu])\b",
    # A name, a number or a bracket, with any indices, arguments and members that follow it.
    "OPERAND": r"(?:[\w.]+|GROUP)(?:GROUP|\[[^\]]*\]|\.\w+)*",
    "GROUP": r"\((?:[^()]|\([^()]*\))*\)",
}
_LONGEST_LINE = 300  # The patterns backtrack, and nobody types a longer line by hand.


def habit_in(line: str) -> str | None:
    """Advice on the first habit that a line of code shows, if it shows any."""
    for pattern, rule in _RULES:
        if match := re.search(pattern, line.strip()[:_LONGEST_LINE]):
            return rule(match)
    return None


def _habit(pattern: str) -> Callable[[Rule], Rule]:
    for name, part in _PARTS.items():
        pattern = pattern.replace(name, part)

    def register(rule: Rule) -> Rule:
        _RULES.append((pattern, rule))
        return rule

    return register


def _say(pattern: str, advice: str) -> None:
    """Add a rule whose advice quotes the pattern's groups as `\\1` and `\\2`."""
    _habit(pattern)(lambda match: match.expand(advice))


def _with(match: re.Match[str], replacement: str) -> str:
    """The line, with `replacement` in place of what matched."""
    return match.string[: match.start()] + replacement + match.string[match.end() :]


def instead_of_hash(text: str) -> str:
    """What to write for some text that starts with `#`."""
    if definition := re.match(r"#\s*define\s+(\w+)\s+(.*?);?\s*$", text):
        return f"For a constant, write `const {definition[1]} = {definition[2]};`."
    if re.match(r"#\s*(include\s*(<|.*\.(h|cuh)\b)|pragma\b)", text):
        return "Remove this line: WGSL has no headers or pragmas."
    return f"Write `// {text.lstrip('# ').rstrip()}`."


@_habit(r"#.*")
def _hash(match: re.Match[str]) -> str:
    return f"WGSL's comments start with //, not #. {instead_of_hash(match[0])}"


_say(
    r"^(import\s+\w|from\s+\S+\s+import\b|using\s+\w)",
    "WGSL has no imports: its functions are always there. Remove this line.",
)
_say(
    r"\b(?:printf?|println|console\.log|cout)\b[\s(<]*(?:f?[\"'].*[\"']\s*,?)?\s*([^;]*?)\)?;?$",
    r"A kernel cannot print. Write the comment `// @print \1`, and the checker shows its values.",
)
_say(r"^(\"\"\"|''')", "WGSL has no docstrings. A comment starts with `//`.")
_say(r"(\w+)\[[\"'](\w+)[\"']\]", r"A struct's member follows a dot. Write `\1.\2`.")
_say(r"[\"']", "WGSL has no strings or characters, only numbers. A comment starts with `//`.")
_say(
    r"\b(__global__|__kernel)\b|^(def |void |int |function |func )?\s*main\s*\(",
    "A kernel starts with `@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) "
    "id: vec3u) {`. Its buffers are declared above it, and are not parameters.",
)
_say(
    r"^(?:def|function|func|(?:__device__\s+)?(?:void|TYPE))\s+(\w+)\s*\(",
    r"A function starts with `fn`, its types follow its names, and its body is in braces, as in "
    r"`fn \1(a: f32) -> f32 { ... }`. Leave out `-> f32` if it returns nothing.",
)


@_habit(r"^for\s*\(?\s*(?:var |let )?(\w+)\s+in\s+(?:range\s*\((.*?)\)\s*\)?\s*[:{]?$)?")
def _python_for(match: re.Match[str]) -> str:
    name, given = match[1], [part.strip() for part in (match[2] or "count").split(",")]
    start, stop, step = [*given, "1"][:3] if len(given) > 1 else ["0", given[0], "1"]
    if step.startswith("-"):
        header = f"var {name} = i32({start}); {name} > {stop}; {name} -= {step[1:]}"
    else:
        update = f"{name}++" if step == "1" else f"{name} += {step}"
        header = f"var {name} = {start}{'u' * start.isdigit()}; {name} < {stop}; {update}"
    return f"WGSL's `for` counts, as C's does. Write `for ({header}) {{ ... }}`."


@_habit(r"\b(?:elif|elseif|elsif)\b\s*(.*?)\s*(?::|\{.*)?$")
def _elif(match: re.Match[str]) -> str:
    return f"WGSL spells it `else if`. Write `else if {match[1]} {{ ... }}`."


@_habit(r"\band\b|\bor\b|\bnot\b\s*(?=[\w(])")
def _logic_in_words(match: re.Match[str]) -> str:
    mended = re.sub(r"\band\b", "&&", re.sub(r"\bor\b", "||", match.string))
    mended = re.sub(r"\bnot\b\s*(.+?)(?=\s*(&&|\|\||\)?\s*[{:;]|$))", r"!(\1)", mended)
    return f"WGSL writes `and`, `or` and `not` as `&&`, `||` and `!`. Write `{mended}`."


_say(
    r"^((?:if|while|else)\b[^?]*?|fn\b.*\))\s*:(?!.*\{)",
    r"A block goes in braces, with no colon. Write `\1 { ... }`.",
)


@_habit(
    r"(?:^|(?<=[(,;{]))\s*(?:static )?(__shared__ |shared |const |var |let )?\s*(TYPE)\s+(\w+)"
    r"((?:\[[^\]]+\])*)(?=\s*([=;,)]|$))"
)
def _type_first(match: re.Match[str]) -> str:
    qualifier, name, type = (match[1] or "").strip(), match[3], _TYPES.get(match[2], match[2])
    for count in reversed(re.findall(r"\[([^\]]+)\]", match[4])):
        type = f"array<{type}, {count}>"
    if "shared" in qualifier:
        return f"Write `var<workgroup> {name}: {type};`, above the function."
    if match.string.startswith(("fn ", "struct ")):
        return f"A type follows its name. Write `{name}: {type}`."
    keyword = "let" if qualifier == "const" else qualifier or "var"
    if qualifier == "const" and re.search(r"=\s*[-\d.]+\w?\s*;", match.string):
        keyword = "const"
    # Thread ids and sizes are u32, so a counter of C's usual `int` would not compare with them.
    type = "u32" if type == "i32" and not re.search(r"-|>=\s*0", match.string) else type
    declared = f"{keyword} {name}" + (f": {type}" if type != "auto" else "")
    space = " " * match[0].startswith(" ")
    return (
        "A declaration starts with `let`, or with `var` if the value will change, and its type "
        f"follows its name. Write `{_with(match, space + declared)}`."
    )


@_habit(r"(?<![\w>])\((TYPE)\)\s*(OPERAND)")
def _c_cast(match: re.Match[str]) -> str:
    return _conversion(match[1], match[2])


@_habit(r"(OPERAND)\s+as\s+(TYPE)")
def _as_cast(match: re.Match[str]) -> str:
    return _conversion(match[2], match[1])


def _conversion(type: str, value: str) -> str:
    value = value if value.startswith("(") and value.endswith(")") else f"({value})"
    return f"A conversion is written like a call. Write `{_TYPES.get(type, type)}{value}`."


@_habit(r"\?")
def _c_conditional(match: re.Match[str]) -> str:
    condition = _expression_before(match.string[: match.start()])
    if_true, _, rest = match.string[match.end() :].partition(":")
    return _select("`? :`", _expression_after(rest), if_true, condition)


@_habit(r"(?<=[\w)\]])(?<!else) +if\b(.*?)\belse\b(?!.*\{)")
def _python_conditional(match: re.Match[str]) -> str:
    if_true = _expression_before(match.string[: match.start()])
    if_false = _expression_after(match.string[match.end() :])
    return _select("`a if c else b`", if_false, if_true, match[1])


def _select(foreign: str, *arguments: str) -> str:
    listed = ", ".join(argument.strip() or "..." for argument in arguments)
    return f"WGSL has no {foreign}. Write `select({listed})`: the value for false comes first."


def _expression_before(text: str) -> str:
    """The expression that `text` ends with."""
    depth = 0
    for token in reversed(list(re.finditer(r"[()\[\],{;]|(?<![=!<>])=(?!=)|\breturn\b", text))):
        if depth == 0 and token[0] not in ")]":
            return text[token.end() :]
        depth += (token[0] in ")]") - (token[0] in "([")
    return text


def _expression_after(text: str) -> str:
    """The expression that `text` starts with."""
    depth = 0
    for token in re.finditer(r"[()\[\],;]", text):
        if depth == 0 and token[0] not in "([":
            return text[: token.start()]
        depth += (token[0] in "([") - (token[0] in ")]")
    return text


@_habit(r"\b(?:np|numpy|math|Math|torch|gl|tl|std|cuda)(?:\.|::)(\w+)\s*\(")
def _library_function(match: re.Match[str]) -> str:
    return f"WGSL has no libraries. {function_advice(match[1])}"


@_habit(r"(OPERAND)\.(\w+)\s*\(")
def _method(match: re.Match[str]) -> str:
    name = "len" if match[2] == "length" else match[2]
    return f"WGSL has no methods. {function_advice(name, match[1])}"


_say(
    r"([\w.]+)\[([^\[\],()]+?)\s*,\s*([^\[\]()]+)\]",
    r"An index is one number. A buffer is flat, so with `cols` elements in a row, write "
    r"`\1[\2 * cols + \3]`.",
)
_say(
    r"(\w+)\[[^\[\]]*:[^\[\]]*\]",
    r"WGSL has no slices. A thread takes one element at a time, as in `\1[i]`.",
)


@_habit(r"(\w+)\s*:\s*(TYPE)\s*\[(\w*)\]|(\w+)\[(\w*)\]\s*:\s*(TYPE)")
def _c_array(match: re.Match[str]) -> str:
    name, type, count = match[1] or match[4], match[2] or match[6], match[3] or match[5]
    inside = _TYPES.get(type, type) + (f", {count}" if count else "")
    return f"An array's type is written `{name}: array<{inside}>`."


_say(r"=\s*[\[{]([^\]}]*)[\]}]", r"An array is made by a call. Write `array(\1)`.")
_say(r"(\w+)->(\w+)", r"A struct's member follows a dot. Write `\1.\2`.")
_say(r"\blet\s+mut\s+(\w+)", r"A value that will change is declared with `var \1`.")
_say(r"(?<![\w\])])(\+\+|--)(\w+)", r"`\1` goes after the name, in a statement of its own: `\2\1`.")
_say(
    r"[\[=]\s*(\w+)(\+\+|--)",
    r"`\1\2` gives no value. Use `\1` here, and write `\1\2;` as a statement of its own.",
)
_say(r"(?<![=!<>])([=!]=)=", r"WGSL compares with `\1`.")
_say(r"=([<>])(?!=)", r"The `=` comes second: write `\1=`.")
_say(r"<>", "WGSL writes `!=` for not equal.")
_say(r":=", "WGSL assigns with `=`, and declares with `let name = value;`.")
_say(r"(OPERAND)\s*\*\*=\s*([^;]+)", r"WGSL has no `**`. Write `\1 = pow(\1, \2);`.")
_say(r"(OPERAND)[²³]", r"Write a power as a product, such as `\1 * \1`.")
_say(
    r"^(?:\}\s*else\s+)?(?:if|while)\b[^{;]*?(OPERAND)\s*(?<![=!<>])=(?!=)\s*(OPERAND)\s*(?:[){&|])",
    r"`=` assigns. To compare, write `\1 == \2`.",
)
_say(
    r"^(OPERAND)\s*=\s*(OPERAND)\s*=(?!=)\s*([^;]+)",
    r"An assignment gives no value. Write `\2 = \3; \1 = \2;`.",
)
_say(
    r"^(let|var|const)\s+\(?(\w+)\s*(?::\s*\w+\s*)?(?:=[^,()<;]*)?,\s*(\w+)",
    r"Each name needs a statement of its own: `\1 \2 = ...; \1 \3 = ...;`.",
)
_say(
    r"^(OPERAND)\s*,\s*(OPERAND)\s*=(?!=)",
    r"WGSL assigns one value at a time. Give `\1` and `\2` a statement each, and to swap them, "
    r"keep one in a `let` first.",
)
_say(r"^(\w+\s*:\s*TYPE\s*=.*)", r"A declaration starts with `let` or `var`. Write `var \1`.")
_say(
    r"^(?:const )?TYPE\s*\*+\s*\w",
    "WGSL has no pointer arithmetic. Keep an index in a `let`, and write `x[index]`.",
)
_say(r"\belse\s*(GROUP)\s*\{", r"A condition needs an `if`. Write `else if \1 {`.")
_say(
    r"^((?:if|while|for)\s*GROUP|\}?\s*else)\s*(\b(?!if\b)[^{}]*;)$",
    r"A body goes in braces, even if it is one statement. Write `\1 { \2 }`.",
)
_say(r"^((?:if|while|for)\s*GROUP)\s*;", r"No `;` comes before a body. Write `\1 { ... }`.")
_say(r"(OPERAND)\s+is\s+(OPERAND)", r"WGSL compares with `==`. Write `\1 == \2`.")
_say(r"^(OPERAND)\s*==\s*([^{]*;)$", r"`==` compares. To assign, write `\1 = \2`.")
_say(r"^([^(<]*=[^(<]*?\b\d+),(\d+)", r"A decimal takes a point, not a comma. Write `\1.\2`.")
_say(r"^do\b", "WGSL has no `do`. Write `loop { ... if (!condition) { break; } }`.")
_say(r"^pass\b", "WGSL has no `pass`, and a block may be empty. Remove it.")
_say(r"^assert\b", "A kernel cannot raise an error. Guard the work with an `if` instead.")
_say(r"^for\s+([^(\s].*;.*?)\s*\{", r"A `for` needs its parentheses. Write `for (\1) {`.")
_say(
    r"^for\s*\([^;]*;?[^;]*\)\s*\{",
    "A `for` has three parts, with `;` between them: `for (var k = 0u; k < count; k++)`.",
)
_say(r"\b(case\b[^:]*|default)\s*:(?!\s*\{)", r"A case's body goes in braces: `\1: { ... }`.")
_say(
    r"^fn\s+\w+\s*\((?:.*,)?\s*(?:@\w+GROUP\s*)?(\w+)\s*[,)]",
    r"A parameter needs a type, such as `\1: f32`, or `\1: vec3u` for a thread's id.",
)
_say(r"^fn\b.*\)\s*:?\s*(TYPE)\s*\{", r"A function's result follows an arrow: `-> \1`.")


@_habit(r"\b\d+(?:_\d+)+")
def _grouped_digits(match: re.Match[str]) -> str:
    return f"A number has no `_` in it. Write `{match[0].replace('_', '')}`."


@_habit(r"(?<![\w.])(\d+\.?\d*)(F|U|[uU]?[lL]+|[dD]|[fiu]32|(?<=\.\d)[ui])\b")
def _foreign_suffix(match: re.Match[str]) -> str:
    kept = "u" if match[2][0] in "uU" and "." not in match[1] else ""
    return f"`{match[0]}` is not how WGSL ends a number. Write `{match[1]}{kept}`."


_say(
    r"(?<![\w.])(\d+\.?\d*)\s*(?![eE][-+\d]|[fhiu]\b|[xX][\da-fA-F])([a-zA-Z]\w*|GROUP)",
    r"A product needs its `*`. Write `\1 * \2`. A name cannot start with a digit.",
)
