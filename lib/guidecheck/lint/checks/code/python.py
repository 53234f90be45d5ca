"""Finds Python that does not parse."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator

from guidecheck.guides.markup.languages import starts_with_command
from guidecheck.guides.markup.magics import split_escapes
from guidecheck.guides.steps.python import split_session
from guidecheck.guides.text import Text
from guidecheck.lint.finding import Finding, finding

STAND_IN_NAME = "x"  # takes the place of a placeholder
PYTHON_ROW = re.compile(
    r"\s*+(?:import [\w., ]+$|from [\w.]+ import |(?:async )?def \w+\(|class \w+.*:|@\w|[\w.\[\]\"', ]+ [-+]?= \S"
    r"|(?:await )?[A-Za-z_][\w.]*\((?!\) *\{)|(?:for|with|if|while|try)\b.*:$)"
)
_PLACEHOLDER = re.compile(
    r"<[^\W\d](?:[\w .,/|:'-]|\([\w ,.]{1,40}\)){0,80}(?<! )>"
    r"|\$\([A-Za-z_]\w*\)|\$\{\w+\}|\$[A-Z_]\w*|\{\{[^{}\n]{1,100}\}\}"
)
_ELIDED_ROW = re.compile(r"^[ \t]*(?:\.{3,9}|\u2026),?[ \t]*(?:#.*)?$", re.M)
_ELIDED_ARGUMENTS = re.compile(r"(?<=[,({]) ?(?:\.{3,9}|\u2026) ?,?(?= ?[,)}]| ?$)|<\.\.\.>", re.M)
_NAMES_A_SLIP = re.compile(
    r"never closed|unmatched|does not match opening|forgot a comma|expected ':'|follows keyword|repeated"
    r"|unterminated string|Missing parentheses|invalid character '[\u201c\u201d\u2018\u2019\uff0c]|U\+00A0|f-string"
)
# IPython runs one such line as it is, and `%load` fills a cell with a file of any kind.
_IS_AUTOMAGIC = re.compile(r"\s*(?:pip|conda|ls|cd|cat|mkdir|rm|cp|mv) [^\n]*\s*|# %load (?s:.*)")
_TABLE_ROW = re.compile(r"[\w.:/-]+(?: {2,}[\w.:/-]+){2}")
_ASSIGNED = re.compile(r"[(,]\s*+(?:#.*\s*+)?(\w++) ?=(?!=)")
_MAX_DEPTH = 150
# An excerpt may be some arguments, some entries, a header with no body, or a later branch.
_FRAMES = (
    "f({}\n)",
    "{{{}\n}}",
    "{}\n        pass",
    "{}:pass",
    "def {}:pass",
    "def f({}\n):pass",
    "{}\ndef f():pass",
    "if 0:pass\n{}",
)


def _parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def parse_leniently(source: str) -> ast.Module | None:
    """Parses code that may be indented or hold placeholders. None if it does not parse even so."""
    for reading in (source, textwrap.dedent(_PLACEHOLDER.sub(STAND_IN_NAME, source))):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            tree = _parse(reading)
            return None if len(reading) > 2 * _MAX_DEPTH and _is_too_deep(tree) else tree
    return None


def _is_too_deep(tree: ast.AST) -> bool:
    """Whether the tree would overflow the stack of code that follows it by recursion, as `ast.unparse` does."""
    level = [tree]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


def _error(source: str) -> SyntaxError | None:
    try:
        tree = _parse(source)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):  # past what the parser takes; no verdict
        return None
    return _repeated_keyword(tree) if _has_repeated_name(source) else None


def _has_repeated_name(source: str) -> bool:
    names = _ASSIGNED.findall(source)
    return len(set(names)) < len(names)


def _repeated_keyword(tree: ast.AST) -> SyntaxError | None:
    """Finds a keyword argument given twice, which parses but does not compile."""
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        seen: set[str | None] = set()
        for keyword in call.keywords:
            if keyword.arg and keyword.arg in seen:
                return SyntaxError(f"keyword argument repeated: {keyword.arg}", ("", keyword.lineno, 0, ""))
            seen.add(keyword.arg)
    return None


def check_python(text: Text, *, is_excerpt: bool = False, is_cell: bool = False) -> Iterator[Finding]:
    """Reports a syntax error. `is_excerpt` is for a fence, which may hold output, a session or part of a statement."""
    if _error(text.content) is None or (is_cell and _IS_AUTOMAGIC.fullmatch(text.content)):
        return
    if is_cell and starts_with_command(text.content):
        message = "a Python cell holds a shell command; start the cell with `%%bash`, or the line with `!`"
        if error := _error(_PLACEHOLDER.sub(STAND_IN_NAME, text.content)):
            yield finding("python-syntax", text.where((error.lineno or 1) - 1), message)
        return
    is_session = is_excerpt and ">>> " in text.content
    if is_excerpt:
        text = split_escapes(split_session(text)[0])[0]
    source = _PLACEHOLDER.sub(STAND_IN_NAME, text.content)
    source = textwrap.dedent(source) if is_excerpt or is_cell else source
    error = _error(source)
    if error is None or _needs_newer_python(error, source) or (is_excerpt and _is_fair_excerpt(source, error)):
        return
    # In a session, the lines that go on without `...` are taken for output.
    certain = not is_excerpt or (_is_slip_in_program(source, error) and not (is_session and "closed" in error.msg))
    yield finding(
        "python-syntax", text.where((error.lineno or 1) - 1), f"Python does not parse: {error.msg}", certain=certain
    )


def _is_slip_in_program(source: str, error: SyntaxError) -> bool:
    """Whether a fence is plain code with one slip. Formulas, outlines and output fail in vaguer ways."""
    is_elided = _ELIDED_ROW.search(source) or _ELIDED_ARGUMENTS.search(source) or re.search(r"\w\.\.\.", source)
    row, following = [*source.split("\n")[(error.lineno or 1) - 1 :], "", ""][:2]
    is_bad_import = re.match(r"\s*(?:\w+ [\w.]+ )?import ", row)
    is_signature = re.match(r"(?:def|class) ", row) and not following.startswith((" ", "\t"))
    is_prose = "comma" in error.msg and len(source.strip().split("\n")) == 1
    is_notation = is_elided or is_signature or is_prose or "..." in row
    return not is_notation and bool(is_bad_import or _NAMES_A_SLIP.search(error.msg))


def _needs_newer_python(error: SyntaxError, source: str) -> bool:
    row = "".join(source.split("\n")[(error.lineno or 1) - 1 :][:1])
    is_newer = re.search(r"""\bf"[^"]*\{[^}"]*"|\bf'[^']*\{[^}']*'|^\s*(?:type \w+.* =|(?:def|class) \w+\[)""", row)
    return sys.version_info < (3, 12) and bool(is_newer or "include a backslash" in error.msg)


def _is_fair_excerpt(source: str, error: SyntaxError) -> bool:
    rows = source.split("\n")
    code_rows = [index for index, row in enumerate(rows) if PYTHON_ROW.match(row)]
    if not code_rows or any(row.startswith(("+ ", "- ", "Traceback (")) for row in rows):
        return True  # output, or a diff
    if re.search(r"(?m)^\w+ \{$|^ *end$", source):
        return True  # Groovy, Starlark for ytt, or another language that closes its blocks
    if re.match(r"invalid character '[\u00d7\u00f7\u2190-\u22ff]", error.msg):
        return True  # a formula
    if re.fullmatch(r"[\w.]+\(.*\) -> .*\s*", source):
        return True  # a signature in a reference
    if "U+00A0" in error.msg and not re.search(r"(?m)^[ \t]*(?:import|from|[\w.]+\s=)\s", source):
        return True  # a signature, which a generator has kept from wrapping
    if error.msg.startswith("keyword argument repeated"):
        return False
    failing = (error.lineno or 1) - 1
    if failing > code_rows[-1] and _TABLE_ROW.match("".join(rows[failing : failing + 1])):
        return True
    may_be_output = failing > code_rows[-1] and re.match(r"\s*(?:$|#|print\()", rows[failing - 1])
    is_trailing_output = may_be_output and _error("\n".join(rows[:failing])) is None
    if is_trailing_output or (
        error.msg.startswith("expected an indented block") and re.search(r":[ \t]*\n[ \t]*#", source)
    ):
        return True
    trimmed = _ELIDED_ARGUMENTS.sub("", source).rstrip()
    readings = {trimmed, _ELIDED_ROW.sub("", trimmed).rstrip()}
    readings.add(re.sub(r"^\w+(?:\.\w+)+(?=\()", "f", trimmed))  # a method's signature
    return any(_error(frame.format(reading)) is None for reading in readings for frame in ("{}", *_FRAMES))
