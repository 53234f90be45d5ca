"""Tells which words of a command are files that it reads."""

from __future__ import annotations

import re
from itertools import pairwise

from guidecheck.guides.model import Command
from guidecheck.lint.checks.commands.usage import Usage

_PLAIN_PATH = re.compile(r"(?:\.{1,2}/)*\w[\w./-]*")
_STARTS_WITH_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]+/")
_INTERPRETER = re.compile(r"(?:ba|z)?sh|source|python[\d.]*")
_SOURCE_FILE = re.compile(
    r"(?:.*=|@|file://)?([\w./-]+\.(?:ya?ml|sh|py|sbatch|slurm|json|toml|tf|go)|[\w./-]*Dockerfile[\w.]*)"
)
_WRITES_OR_LOOKS_ELSEWHERE = re.compile(
    r"echo|printf|touch|tee|rm|mv|cp|scp|ssh|git|wget|gsutil|sed|grep|find|vim?|nano|code|export|ln|tar|zip"
)
_NAMES_OUTPUT = re.compile(r"-[oO]|-.*(?:out|save|dest|log|result|export|dump|report|kubeconfig|target|write).*")
_RUNS_ELSEWHERE = ("exec", "run", "cp", "--")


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


def files_named(command: Command) -> list[str]:
    """The relative paths of source files among the words of any program, apart from those that it seems to write."""
    program = command.words[0]
    if _WRITES_OR_LOOKS_ELSEWHERE.fullmatch(program) or (
        program != "uv" and not {*command.words[1:]}.isdisjoint(_RUNS_ELSEWHERE)
    ):
        return []
    found = (
        _SOURCE_FILE.fullmatch(word)
        for before, word in pairwise(command.words)
        if not _NAMES_OUTPUT.fullmatch(before) and not _NAMES_OUTPUT.fullmatch(word.partition("=")[0])
    )
    return [
        each[1] for each in found if each and _PLAIN_PATH.fullmatch(each[1]) and not _STARTS_WITH_HOST.match(each[1])
    ]
