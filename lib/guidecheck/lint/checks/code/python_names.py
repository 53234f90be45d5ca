"""Finds names that a page's Python uses and never defines, with pyflakes, across all of its fences or cells."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from guidecheck.errors import Location
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.python import STAND_IN_NAME, parse_leniently
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Edit, Finding, as_warning, finding
from guidecheck.lint.spelling import nearest, suggesting, typo_of

_GIVEN_BY_KERNELS = ("display", "get_ipython", "In", "Out", "_", "spark", "sc", "dbutils", "sqlContext", STAND_IN_NAME)
_USUAL_IMPORTS = ("np", "pd", "plt", "tf", "torch", "nn", "yaml", "requests", "kfp", "dsl", "ray", "dist")
# These standard modules have names that nobody gives to a variable.
_MODULES = {"os", "sys", "json", "re", "time", "subprocess", "math", "random", "logging", "shutil", "asyncio", "base64"}
_IMPORT = re.compile(r"^[ \t]*(?:import \w|from [\w.]+ import )", re.M)
_DEFINES = re.compile(r"import |def ")
_DEFINES_UNSEEN_NAMES = re.compile(r"^[ \t]*%(?:run|load|store|pylab)\b|\bexec\(|\bglobals\(\)|import \*", re.M)
_ASKS_IF_DEFINED = re.compile(r"""["'](\w+)["'] (?:not )?in (?:dir|locals|vars)\(\)""")
_TRIES_NAME = re.compile(r"try:\n +(?:del )?([a-z]\w*)\b.*\n *except(?: Exception)?:")
_LEAVES_OUT = re.compile(r"^[ \t]*(?:#\s*)?\.\.\.|\(\.\.\.\)", re.M)
_LEAVES_TO_READER = re.compile(r"(?i)\b___+\b|#.*(?:your (?:code|solution|answer)|\bexercise\b|fill in)")
_STAND_IN = re.compile(r"(?i:my|your|some|another|custom|foo)|[A-Z_\d]+$")
_FEW_NAMES = 2
_MAX_GUESSES = 50  # each costs a pass over the code


@dataclass(frozen=True)
class _Undefined:
    name: str
    where: Location
    piece: Text
    meant: str | None  # a name that differs by a typo
    likely: str | None  # one that may be meant


def check_python_names(context: Context) -> Iterator[Finding]:
    scripts = [script for script in context.page.scripts if script.language == "python"]
    if context.is_dated or not any(_DEFINES.search(script.text.content) for script in scripts):
        return
    fences = [script.text for script in scripts if script.origin == "fence"]
    if not any("import " in script.text.content for script in scripts):  # the code is no more than an excerpt
        undefined = _undefined_names(fences, set(), is_run_in_order=False)
        yield from (_report(each, certain=False) for each in undefined if each.likely)
    elif context.page.cells:
        yield from _in_notebook(context, [script.text for script in scripts if script.origin == "cell"])
    else:
        # Where the page also shows or includes whole files, a fence may be a part of one.
        has_files = len(fences) < len(scripts) or any(fence.path != context.page.path for fence in fences)
        found = _in_fences(fences)
        yield from (as_warning(each) if has_files and not each.edits else each for each in found)
    for script in scripts:
        if script.origin == "file" and script.text.path.endswith((".md", ".mdx", ".rst")):
            yield from check_whole_program(script.text)


def check_whole_program(text: Text) -> Iterator[Finding]:
    """Checks a script that runs by itself, as in a file, a ConfigMap or `python -c`."""
    if "import " in text.content and not _DEFINES_UNSEEN_NAMES.search(text.content):
        for each in _undefined_names([text], set(), is_run_in_order=True):
            yield _report(each, certain=not _STAND_IN.match(each.name))


def _in_notebook(context: Context, cells: list[Text]) -> Iterator[Finding]:
    sources = [cell.source for cell in context.page.cells]
    if any(map(_DEFINES_UNSEEN_NAMES.search, sources)):
        return
    # A magic may define any name that it holds, and so may a cell that is not checked.
    magics = re.findall(r"^[ \t]*(?:%|[\w, ]+= *[!%]).*", "\n".join(sources), re.M)
    unchecked = (cell.source for cell in context.page.cells if cell.block.skipped or cell.source.startswith("%%"))
    given = set(re.findall(r"\w+", " ".join((*magics, *unchecked))))
    if any("load_ext " in each for each in magics):  # an extension may add any magic
        given |= {source.strip() for source in sources}
    given |= {"ls", "pwd", "env", "history", "who", "whos"}.intersection(map(str.strip, sources))
    is_exercise = any(map(_LEAVES_TO_READER.search, sources))
    for each in _undefined_names(cells, given, is_run_in_order=True):
        yield _report(each, certain=not (_STAND_IN.match(each.name) or (is_exercise and not each.meant)))


def _in_fences(fences: list[Text]) -> Iterator[Finding]:
    """A fence is often an excerpt, so only a typo or a missing import is an error."""
    if any(_DEFINES_UNSEEN_NAMES.search(fence.content) for fence in fences):
        return
    undefined = list(_undefined_names(fences, set(), is_run_in_order=False))
    yield from _imported_elsewhere(fences)
    # A fence that also uses variables from nowhere is plainly an excerpt, and may leave its imports out too.
    excerpts = {each.piece.content for each in undefined if not (each.meant or _is_import(each))}
    # So is one that lacks many names, which the program that runs it may supply.
    counts = Counter(each.piece.content for each in undefined)
    excerpts |= {code for code, count in counts.items() if count > _FEW_NAMES}
    for each in undefined:
        code = each.piece.content
        if each.meant:
            yield _report(each, certain=True)
        elif each.likely:
            yield _report(each, certain=False)
        elif _STAND_IN.match(each.name):
            if spare := _spare_for(each):
                yield _report(replace(each, likely=spare), certain=False)
        elif _IMPORT.search(code):
            if (counts[code] > _FEW_NAMES and each.name not in sys.stdlib_module_names) or code[:1].isspace():
                continue  # a piece of a larger program
            # A page that takes several values from nowhere leaves them to its reader.
            if len(undefined) == 1 or _is_import(each) or each.name[0].isupper() or _has_relative(each):
                # A class from nowhere is mostly a stand-in.
                is_stand_in = each.name[0].isupper() and not _has_idle_import(each)
                yield _report(each, certain=code not in excerpts and not (is_stand_in or _LEAVES_OUT.search(code)))


def _imported_elsewhere(fences: list[Text]) -> Iterator[Finding]:
    """Warns of a name that a fence with imports of its own uses, and that only another fence imports.

    A fence may build on earlier ones, unless it repeats their imports and needs none of their variables.
    """
    trees = [(fence, parse_leniently(fence.content)) for fence in fences if fences[1:]]
    imported = {name for _, tree in trees if tree for name in _imported_by(tree)}
    built_in = set(dir(builtins))
    defined, earlier_imports = set[str](), set[str]()
    for fence, tree in trees:
        bound, read = _bound_and_read(tree) if tree else (set(re.findall(r"\w+", fence.content)), set())
        own_imports = _imported_by(tree) if tree and not _LEAVES_OUT.search(fence.content) else set()
        borrowed = read - bound - built_in
        stands_alone = len(own_imports & earlier_imports) > 1 and borrowed <= imported and len(borrowed) == 1
        lacking = (borrowed if stands_alone else borrowed - defined) & imported
        for node in ast.walk(tree) if tree and own_imports and lacking else ():
            if isinstance(node, ast.Name) and node.id in lacking:
                lacking.remove(node.id)
                defined.add(node.id)
                why = "this block repeats the other imports" if stands_alone else "it is imported only further down"
                message = f"`{node.id}` is not imported here, and {why}"
                yield finding("python-name", fence.where(node.lineno - 1), message, certain=False)
        defined |= bound
        earlier_imports |= own_imports


def _has_idle_import(undefined: _Undefined) -> bool:
    """Whether the fence imports, and never uses, another class or a module that the name is called after."""
    tree = parse_leniently(undefined.piece.content)
    idle = _imported_by(tree) - _bound_and_read(tree)[1] if tree else ()
    return any(name[0].isupper() or name in undefined.name.lower() for name in idle)


def _imported_by(tree: ast.AST) -> set[str]:
    return {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}


def _spare_for(undefined: _Undefined) -> str | None:
    """The one function or constant that a fence defines and never uses, if it has the undefined name's role."""
    name, code = undefined.name, undefined.piece.content
    form = r"(?m)^ *([A-Z_]+) ?=" if name.isupper() else r"(?m)^ *def (\w+)\("
    is_used = re.search(rf"\b{name}{'[.]' if name.isupper() else '[(]'}", code) and _IMPORT.search(code)
    spare = [each for each in re.findall(form, code) if len(re.findall(rf"\b{each}\b", code)) == 1] if is_used else []
    return spare[0] if len(spare) == 1 and (name.isupper() or "__main__" in code) else None


def _has_relative(undefined: _Undefined) -> bool:
    """Whether the fence sets a variable of a like name, so that the undefined one is hardly left to the reader."""
    name, assigned = undefined.name, re.findall(r"(?m)^ *(\w+) = ", undefined.piece.content)
    unread = (each for each in assigned if len(re.findall(rf"\b{each}\b", undefined.piece.content)) == 1)
    extended = (each for each in assigned if name.endswith(f"_{each}") or each.startswith(f"{name}_"))
    return any(extended) or bool(nearest(name, unread, 0.6))


def _is_import(undefined: _Undefined) -> bool:
    """Whether the name is used as a well-known module or as a class, and so lacks an import."""
    name, code = undefined.name, undefined.piece.content
    if name in _MODULES or name in _USUAL_IMPORTS:
        return f"{name}." in code
    return bool(re.fullmatch(r"[A-Z]\w*[a-z]\w*", name)) and f"{name}(" in code


def _report(undefined: _Undefined, *, certain: bool) -> Finding:
    name, meant = undefined.name, undefined.meant
    hint = suggesting(meant or undefined.likely) or ("; import it" if name in sys.stdlib_module_names else "")
    edits = [Edit(undefined.where.line, name, meant)] if meant else []
    message = f"nothing on this page defines the Python name `{name}`{hint}"
    return finding("python-name", undefined.where, message, certain=certain, edits=edits)


def _undefined_names(pieces: Sequence[Text], given: set[str], *, is_run_in_order: bool) -> Iterator[_Undefined]:
    """The first use of each undefined name. Pieces that are not run in order may define a name anywhere."""
    from pyflakes.checker import Checker
    from pyflakes.messages import UndefinedName, UnusedImport

    module = ast.Module([], [])
    origins: list[tuple[Text, int]] = []  # for each line of the module, its piece and its row there
    for piece in pieces:
        if tree := parse_leniently(piece.content):
            module.body += ast.increment_lineno(tree, len(origins)).body
            origins += [(piece, row) for row in range(piece.content.count("\n") + 1)]
        else:
            given = given | set(re.findall(r"\w+", piece.content))
    given = given | {name for piece in pieces for name in _ASKS_IF_DEFINED.findall(piece.content)}
    given |= {name for piece in pieces for name in _TRIES_NAME.findall(piece.content)}
    try:
        messages = Checker(module, builtins={*_GIVEN_BY_KERNELS, *given}).messages
    except RecursionError:
        return
    undefined = sorted((each.lineno, each.message_args[0]) for each in messages if isinstance(each, UndefinedName))
    if not undefined:
        return
    bound, read = _bound_and_read(module)
    unused = bound - read | {
        each.message_args[0].rpartition(".")[2] for each in messages if isinstance(each, UnusedImport)
    }
    reported: set[str] = set()
    for line, name in undefined:
        # A name that is never read stands in a string annotation, which Python does not evaluate.
        if name not in read or name in reported:
            continue
        piece, row = origins[line - 1]
        likely = _likely_meant(name, line, module, bound) if len(reported) < _MAX_GUESSES else None
        if is_run_in_order or name not in bound or likely:
            reported.add(name)
            yield _Undefined(name, piece.where(row), piece, None if name in bound else _typo_for(name, unused), likely)


def _likely_meant(name: str, line: int, module: ast.Module, bound: set[str]) -> str | None:
    """A name with two letters swapped, an attribute of that name, or a like parameter that is never read."""
    swapped = (each for each in sorted(bound) if each != name and sorted(each) == sorted(name))
    if len(name) > 4 and (meant := typo_of(name, swapped)):
        return meant
    nodes = [node for each in module.body if _spans(each, line) for node in ast.walk(each)]
    if not name.islower() or any(isinstance(node, ast.Call) and ast.unparse(node.func) == name for node in nodes):
        return None
    for node in nodes:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == f"self.{name}" and not _spans(node, line):
            return f"self.{name}"
        if isinstance(node, ast.FunctionDef) and _spans(node, line):
            unread = {each.arg for each in node.args.args} - _bound_and_read(node)[1] - {"self"}
            if meant := nearest(name, sorted(unread), 0.55):
                return meant
    return None


def _spans(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or 0)


def _typo_for(name: str, unused: set[str]) -> str | None:
    """The unused name that was meant. A class and its instance, or a list and its item, differ on purpose."""
    comparable = (each for each in unused if each[0] == name[0] and each.rstrip("s123") != name.rstrip("s123"))
    return typo_of(name, comparable) if len(name) > 4 else None


def _bound_and_read(module: ast.AST) -> tuple[set[str], set[str]]:
    """The names that the code defines in any scope, and those that it reads."""
    bound: set[str] = set()
    read: set[str] = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            bound.add(node.name)
    return bound, read
