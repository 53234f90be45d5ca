"""Tells which words of a command are files that it reads, and which files a page may have its reader make."""

from __future__ import annotations

import posixpath
import re
from itertools import pairwise

from guidecheck.guides.model import Command
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.commands.usage import Usage
from guidecheck.lint.context import Context

_PLAIN_PATH = re.compile(r"(?:\.{1,2}/)*\w[\w./-]*")
_STARTS_WITH_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]+/")
_INTERPRETER = re.compile(r"(?:ba|z)?sh|source|python[\d.]*")
_STAND_IN = re.compile(
    r"(?i:path[-_/]?to|(?:^|[/_-])(?:your|my|some|foo(?:bar)?|xx+|custom|file(?:name)?)[\W_]|(?:^|/)my\w*(?:values|\.py))|(?<![a-z])[A-Z]{3}|\.\.\."
)
_BUILT = re.compile(
    r"(?:^|/)(?:bin|build|dist|out|_?outputs?|target|tmp|\w*env|results?|logs?|generated|rendered)(?:/|$)"
)
_LINK_INTO_REPOSITORY = re.compile(r"\(https://github\.com/[^\s()]+\)")
# A line that names a file in one of these ways has the reader make it.
MAKES_FILE = re.compile(
    r"(?i)>|\btee\b| -o|--out|wget|curl|\b(?:cp|mv|touch|vim?|nano|cat|open)\b|title=|caption:|file=|name=|writefile"
    r"|creat|sav|writ|download|generat|produc|prepar|cop[yi]"
)
# A caption, a link or a sentence in another script may offer a file for saving under its bare name.
_OFFERS_FILE = re.compile(r"(?i)^\W*\S+\W*$|:\W*$|named|called|following|below|\]\(|[^\x00-\u2fff]")


def files_read(command: Command, usage: Usage | None) -> list[str]:
    """The relative paths, free of variables, that the command reads."""
    names = operands_read(command, usage)
    return [name for name in names if _PLAIN_PATH.fullmatch(name) and not _STARTS_WITH_HOST.match(name)]


def operands_read(command: Command, usage: Usage | None) -> list[str]:
    program, arguments = command.words[0], command.words[1:]
    if usage:
        names = [value for flag, value, _ in usage.flags if flag in ("filename", "kustomize", "values")]
        is_install = usage.program == "helm" and usage.verb in ("install", "upgrade", "template")
        names += [each for each in usage.operands[-1:] if is_install and (each.startswith(".") or each.count("/") > 1)]
    elif _INTERPRETER.fullmatch(program):
        names = [word for word in arguments[:1] if word.endswith((".sh", ".py"))]
    elif re.fullmatch(r"pip3?|uv|docker|podman|kind|k3d", program):
        flags = ("-r", "--requirement", "--config") if "build" not in arguments[:2] else ("-f", "--file")
        names = [word for flag, word in pairwise(arguments) if flag in flags]
    elif program in ("cd", "pushd", "cat", "vi", "vim", "nano", "chmod"):
        names = [word for word in arguments[-1:] if "/" in word.strip("./")]
    elif program == "cp" or command.words[:2] == ("kustomize", "build"):
        names = [word for word in arguments[-2 if program == "cp" else -1 :][:1] if "/" in word.strip("./")]
    else:
        names = [program] if program.startswith("./") or ("/" in program and program.endswith(".sh")) else []
        names = [name for name in names if "/" in name[2:] or name.endswith((".sh", ".py"))]  # else it may be built
    return names


def may_be_made(context: Context, checkout: Checkout, path: str, reading_lines: set[int]) -> bool:
    """Whether the path is a stand-in, or a build or the reader may make it or a folder on the way to it."""
    unknown = "/".join(step for step in path.split("/")[:-1] if not checkout.named(step))
    rest = posixpath.join(unknown, posixpath.basename(path))
    if _STAND_IN.search(rest) or _BUILT.search(rest if "." in posixpath.basename(path) else path):
        return True
    name, top = posixpath.basename(path), path.partition("/")[0]
    if "." not in name:  # a folder's name alone, such as `base`, is an everyday word
        name = "/".join(path.split("/")[-2:])
    makes_top = re.compile(rf"(?:mkdir|--out| -o|\b(?:cp|mv)(?= \S)).*[ =/]{re.escape(top)}(?![\w.-])")
    for line, whole in enumerate(context.editor.rows(context.page.path)):
        row = _LINK_INTO_REPOSITORY.sub("", whole) if "/blob/" in whole else whole
        times_read = line in reading_lines
        if row.count(name) > times_read and (MAKES_FILE.search(row) or (name == path and _OFFERS_FILE.search(row))):
            return True
        if top in row and line not in reading_lines and makes_top.search(row[:1000]):
            return True
    return checkout.ignores(path)
