"""Advice on text that cannot be parsed, from the tokens before the one that did not fit."""

import difflib
import re
from typing import NamedTuple

from gpulab.wgsl.advice import Advice
from gpulab.wgsl.advice.habits import habit_in
from gpulab.wgsl.syntax import Unexpected

_TOKEN = re.compile(r"\d[\w.]*|\w+|[-+*/%&|^<>=!]=|&&|\|\||<<|>>|->|\+\+|--|\S")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPERATOR = re.compile(r"[-+*/%&|^<>=!~]{1,2}")
_DECLARING = ("let", "var", "const", "override")
_GOVERNING = ("if", "else", "for", "while", "loop", "switch", "fn")
_KEYWORDS = (*_DECLARING, *_GOVERNING, "return", "break", "continue", "struct", "alias", "enable")


class _Token(NamedTuple):
    text: str
    line: int


class _Before(NamedTuple):
    """The tokens of the unfinished statement, and the brackets that are open around them."""

    statement: list[_Token]
    brackets: list[_Token]
    in_struct: bool


def syntax_advice(code: str, commented: str, error: Unexpected) -> Advice:
    """`code` is `commented` without its comments."""
    read = _tokens(code[: error.offset])
    rest = _TOKEN.search(code, error.offset)
    last = read[-1] if read else _Token("", 1)
    found = (
        _Token(rest[0], code.count("\n", 0, rest.start()) + 1) if rest else _Token("", last.line)
    )
    before, lines = _before(read), code.split("\n")

    # The mistake may be on an earlier line of the statement than the token that gave it away.
    for line in range(before.statement[0].line if before.statement else found.line, found.line + 1):
        if habit := habit_in(lines[line - 1]):
            return Advice(line, habit)
    comment = commented.split("\n")[last.line - 1].partition("//")[2]
    if before.statement and found.line > last.line and re.search(r";\s*$|^ ?\d+\W*$", comment):
        problem = "`//` starts a comment. To divide, write `/`: between integers it rounds down."
        return Advice(last.line, problem)
    return (
        _unbalanced(before, last, found, lines)
        or _unfinished(before, last, found)
        or _misplaced(before, last, found)
    )


def _tokens(code: str) -> list[_Token]:
    lines = enumerate(code.split("\n"), 1)
    return [_Token(text, number) for number, line in lines for text in _TOKEN.findall(line)]


def _before(read: list[_Token]) -> _Before:
    statement: list[_Token] = []
    brackets: list[_Token] = []
    in_struct = False
    for token in read:
        if token.text in _CLOSERS:
            brackets.append(token)
        elif token.text in _CLOSERS.values() and brackets:
            brackets.pop()
        in_struct = token.text == "struct" or (in_struct and token.text != "}")
        in_for_header = bool(brackets) and brackets[-1].text == "("
        if token.text in "{}" or (token.text == ";" and not in_for_header):
            statement = []
        else:
            statement.append(token)
    return _Before(statement, brackets, in_struct)


def _unbalanced(before: _Before, last: _Token, found: _Token, lines: list[str]) -> Advice | None:
    opener = before.brackets[-1] if before.brackets else _Token("", 0)
    closer = _CLOSERS.get(opener.text)
    if found.text == "/" and lines[found.line - 1].count("/*"):
        return Advice(found.line, "This comment is never closed. End it with `*/`.")
    if opener.text in ("(", "[") and found.text != closer and _ends_value(last):
        if found.text in ("", ";", "{", "}", ")", "]", "=") or found.line > last.line:
            return Advice(
                opener.line, f"A `{opener.text}` here is never closed. Add its `{closer}`."
            )
    elif found.text in (")", "]") and found.text != closer and _ends_value(last):
        return Advice(found.line, f"This `{found.text}` closes nothing. Remove it, or open it.")
    if before.statement and found.text:
        return None
    code = "\n".join(lines)
    if code.count("{") > code.count("}") and opener.text == "{":
        line = _badly_indented(lines, missing="}") or opener.line
        return Advice(line, "The `{` on this line is never closed. Add `}` where its block ends.")
    if code.count("}") > code.count("{") and not opener.text:
        line = _badly_indented(lines, missing="{") or (found if found.text == "}" else last).line
        return Advice(line, "This `}` has no `{` to match. Remove it, or add the `{`.")
    return None


def _badly_indented(lines: list[str], missing: str) -> int | None:
    """The line of the brace whose partner is `missing`, as far as indentation tells."""
    opened: list[tuple[int, int]] = []
    for number, line in enumerate(lines, 1):
        indent = len(line) - len(line.lstrip())
        for brace in re.findall("[{}]", line):
            if brace == "{":
                opened.append((number, indent))
            elif opened:
                opening_line, opening_indent = opened.pop()
                if missing == "}" and indent < opening_indent:
                    return opening_line
                if missing == "{" and indent > opening_indent:
                    return number
    return None


def _unfinished(before: _Before, last: _Token, found: _Token) -> Advice | None:
    """A statement that lacks its end, its braces or a value."""
    words = [token.text for token in before.statement]
    if not words:
        return None
    in_brackets = bool(before.brackets) and before.brackets[-1].text != "{"
    if before.in_struct and before.brackets and (found.text == ";" or words[-2:-1] == [":"]):
        return Advice(last.line, "A struct's members end with `,`, as in `{ n: u32, t: f32 }`.")
    is_complete = _ends_value(last) and not in_brackets
    if last.text in ("else", "loop") or (is_complete and words[0] in _GOVERNING):
        problem = f"The body of this `{words[0]}` goes in braces, even if it is one statement"
        return Advice(last.line, f"{problem}. Write `{{` after `{last.text}`, and `}}` at its end.")
    is_complete |= last.text in ("return", "break", "continue", "++", "--")
    is_complete |= last.text in (">", ">>") and "var" in words and "=" not in words
    if is_complete and (found.line > last.line or found.text in ("", "}", *_KEYWORDS)):
        if len(words) > 1 or words[0] in _KEYWORDS:
            return Advice(last.line, "WGSL expected `;` at the end of this line.")
    elif _OPERATOR.fullmatch(last.text) and not re.match(r"\w", found.text):
        return Advice(last.line, f"WGSL expected a value after `{last.text}`.")
    return None


def _misplaced(before: _Before, last: _Token, found: _Token) -> Advice:
    words = [token.text for token in before.statement]
    shown = f"`{found.text}`" if found.text else "the end of the source"
    if last.text in _DECLARING and found.text.isidentifier():
        return Advice(found.line, f"{shown} is a word of WGSL's own. Choose another name.")
    if words and words[0].isidentifier() and words[0] not in _KEYWORDS:
        close = difflib.get_close_matches(words[0].lower(), _KEYWORDS, 1, 0.65)
        if close and (len(words) == 1 or found.text == "{"):
            return Advice(before.statement[0].line, f"Write `{close[0]}`, not `{words[0]}`.")
    is_loose = found.text == ";" or bool(_OPERATOR.fullmatch(found.text))
    if not words and found.text == "else":
        problem = "An `else` must come straight after the `}` of its `if`, with no `;` between."
    elif not words and not before.brackets:
        problem = (
            f"{shown} cannot start a declaration, such as a `fn`, a `var` or a `const`. Statements "
            "go between the braces of a function, such as `fn main(...) { ... }`."
        )
    elif not words and found.text in ("fn", "struct", "@"):
        problem = f"What starts with {shown} belongs outside every function. Move it above."
    elif words and not {"=", *_KEYWORDS} & {*words} and _ends_value(last) and is_loose:
        problem = "This value is not stored anywhere. Assign it with `=`, or name it with `let`."
    elif words and words[0] in _DECLARING and "=" not in words:
        problem = (
            f"WGSL did not expect {shown} here. A declaration is like `{words[0]} name = value;` "
            f"or `{words[0]} name: f32 = value;`. To store to an element, leave out `{words[0]}`."
        )
    elif words and _ends_value(last) and re.match(r"[\w(]", found.text):
        problem = f"An operator, a `,` or a `;` is missing between `{last.text}` and {shown}."
    else:
        after = f"after `{last.text}`" if words else "at the start of a statement"
        problem = f"WGSL did not expect {shown} {after}. Remove it, or add what should come first."
    return Advice(found.line, problem)


def _ends_value(token: _Token) -> bool:
    return bool(re.match(r"[\w)\]]", token.text)) and token.text not in _KEYWORDS
