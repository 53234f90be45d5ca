"""IPython's magics and `!` lines: finding them in a cell, and turning the cell into plain Python."""

from __future__ import annotations

import ast
import contextlib
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from guidecheck.errors import GuideError, Location
from guidecheck.guides.model import Cell
from guidecheck.guides.text import Text

_SUPPORTED = "Use !, %pip, %%bash, %%writefile or plain Python, or mark the cell to be skipped."
_CELL_MAGIC = re.compile(r"\s*%%(\w*)(.*)")
_ESCAPE = re.compile(r"([ \t]*+)([\w., \[\]()]++=[ \t]*)?(!(?!=)|%(?=[A-Za-z]))")
# IPython takes these for magics even with no `%`, in a cell of one line.
_AUTOMAGIC = re.compile(r"\s*(?:pip|conda|mamba|uv|cd|ls|cat|cp|mv|rm|mkdir|env|run|load_ext) +[^\s=(].*\s*")
_HELP = re.compile(r"^([ \t]*)(?:\?+[\w.*]+|[\w.*]+\?+)[ \t]*$", re.M)
_PYTHON_TOKEN = re.compile(r"""\"{3}|'{3}|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|#.*|[(\[{}\])]""")


@dataclass(frozen=True)
class CellMagic:
    """A `%%name arguments` line, and the rest of its cell."""

    name: str
    arguments: str
    row: int  # the index of its line in the cell
    body: Text


@dataclass(frozen=True)
class Escape:
    """A `!command` or `%magic` line, with the lines that continue it."""

    rows: range  # the indexes of its lines in the cell
    indent: str
    target: str  # such as `pods = `, where the result is assigned
    sign: str
    text: Text  # what follows the sign

    @property
    def command(self) -> Text | None:
        """The shell command that does the same, if there is one."""
        content = self.text.content
        if self.sign == "!" or content.startswith(("cd ", "pip ")):
            return self.text
        if variable := re.fullmatch(r"env +(\w+) ?[= ] ?(.*)\n", content):
            value = variable[2] if re.fullmatch(r"\S*", variable[2]) else shlex.quote(variable[2])
            return self.text.with_content(f"export {variable[1]}={value}\n")
        return None

    @property
    def one_line(self) -> str:
        return self.text.content.replace("\\\n", "").removesuffix("\n")


def cell_magic(cell: Text) -> CellMagic | None:
    magic = _CELL_MAGIC.match(cell.content)
    if not magic:
        return None
    row = magic[0].count("\n")
    return CellMagic(magic[1], magic[2].strip(), row, cell.after(row + 1))


def escapes(cell: Text) -> Iterator[Escape]:
    content = cell.content
    if _AUTOMAGIC.fullmatch(content):
        content = re.sub(r"(?=\S)", "%", content, count=1)
    rows = content.removesuffix("\n").split("\n") if "!" in content or "%" in content else []
    index, depth, quote = 0, 0, ""  # inside brackets or a long string, `!` and `%` are Python's
    while index < len(rows):
        is_continuation = depth or quote or (index and rows[index - 1].endswith("\\"))
        match, end = None if is_continuation else _ESCAPE.match(rows[index]), index + 1
        if match:
            while end < len(rows) and rows[end - 1].endswith("\\"):
                end += 1
            own = [rows[index][match.end() :], *rows[index + 1 : end]]
            text = Text.of_rows(cell.path, ((cell.line(at), row) for at, row in enumerate(own, start=index)))
            yield Escape(range(index, end), match[1], match[2] or "", match[3], text)
        else:
            depth, quote = _nesting_after(rows[index], depth, quote)
        index = end


def _nesting_after(row: str, depth: int, quote: str) -> tuple[int, str]:
    """Return how many brackets, and which long string, are open after a line of Python."""
    position = 0
    while True:
        if quote:
            if (end := row.find(quote, position)) < 0:
                return depth, quote
            position, quote = end + 3, ""
        if not (token := _PYTHON_TOKEN.search(row, position, 2000)):
            return depth, quote
        position = token.end()
        quote = token[0] if token[0] in ('"""', "'''") else ""
        depth = max(depth + (token[0] in "([{") - (token[0] in ")]}"), 0)


def replace_escapes(cell: Text, statement: Callable[[Escape], str]) -> Text:
    """Put a statement of Python in the place of each escape. Every other line keeps its number."""
    rows = cell.content.split("\n")
    for escape in escapes(cell):
        rows[escape.rows.start : escape.rows.stop] = [escape.indent + statement(escape), *[""] * (len(escape.rows) - 1)]
    content = "\n".join(rows)
    return cell.with_content(_HELP.sub(r"\1pass", content) if "?" in content else content)


def split_escapes(cell: Text) -> tuple[Text, Text]:
    """Return a cell's plain Python, in which magics do nothing, and the shell commands of those magics."""
    python = replace_escapes(cell, lambda escape: f"{escape.target}None" if escape.target else "pass")
    commands = filter(None, (escape.command for escape in escapes(cell)))
    return python, Text.of_rows(cell.path, (row for command in commands for row in command.rows()))


def to_python(cell: Cell) -> str:
    """Return the Python that runs a cell in a pod. The functions that it calls are in `notebook_kernel.py`."""
    text = Text.of_file(cell.block.where.path, cell.source)
    if magic := cell_magic(text):
        return "\n" * magic.row + _call_for_cell_magic(cell, magic)
    return replace_escapes(text, lambda escape: escape.target + _call_for_escape(cell, escape)).content


def parameters_of(cell: Cell) -> list[str]:
    """Return the names that a cell assigns."""
    with contextlib.suppress(SyntaxError):
        targets = [
            target
            for statement in ast.parse(to_python(cell)).body
            if isinstance(statement, ast.Assign | ast.AnnAssign)
            for target in (statement.targets if isinstance(statement, ast.Assign) else [statement.target])
        ]
        return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return []


def _call_for_cell_magic(cell: Cell, magic: CellMagic) -> str:
    if magic.name in ("bash", "sh"):
        return f"_guidecheck.bash({magic.body.content!r}, {magic.arguments!r}, {magic.row + 1})"
    if magic.name != "writefile":
        raise _refusal(cell, magic.row, f"the magic %%{magic.name} is not supported")
    with contextlib.suppress(ValueError):
        words = shlex.split(magic.arguments)
        paths = [word for word in words if word not in ("-a", "--append")]
        if len(paths) == 1:
            return f"_guidecheck.writefile({paths[0]!r}, {magic.body.content!r}, {len(words) > 1})"
    raise _refusal(cell, magic.row, "%%writefile takes one path")


def _call_for_escape(cell: Cell, escape: Escape) -> str:
    if escape.sign == "!":
        return f"_guidecheck.shell({escape.one_line!r}, {bool(escape.target)})"
    name, _, arguments = escape.one_line.partition(" ")
    if name != "pip":
        raise _refusal(cell, escape.rows.start, f"the magic %{name} is not supported")
    return f"_guidecheck.pip({arguments!r})"


def _refusal(cell: Cell, index: int, problem: str) -> GuideError:
    message = f"cell {cell.number}, line {index + 1}: {problem}"
    return GuideError(message, where=line_of(cell, index + 1), fix=_SUPPORTED)


def line_of(cell: Cell, number: int) -> Location:
    """Return the place in the notebook's file of a cell's line, counted from 1."""
    lines = cell.lines or (cell.block.where.line,)
    return Location(cell.block.where.path, lines[min(max(number, 1), len(lines)) - 1])
