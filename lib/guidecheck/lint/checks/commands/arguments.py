"""Finds slips that any command may have: a misspelt program, a malformed word, a stray operand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.checks.commands.urls import check_urls
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.spelling import typo_of

_COMMON_PROGRAMS = (
    *("kubectl", "helm", "kustomize", "docker", "chmod", "mkdir", "export", "python", "python3", "curl", "wget"),
    *("gcloud", "eksctl", "minikube", "terraform", "source", "envsubst", "torchrun", "istioctl", "systemctl", "sudo"),
    *("nohup", "accelerate", "sbatch", "podman", "conda", "deepspeed", "gsutil", "ansible", "openssl", "kubeadm"),
)
# Real programs that are one keystroke from a common one.
_OTHER_PROGRAMS = re.compile(
    r"kubect[xr]|kubectl\W|python\w|dockerd|docked|hel[pd]|wget2|curl[ie]|ekstl|e.sctl|sourced"
)
_LIKE_A_COMMAND = re.compile(r"\s*(k[a-z]{5,7}) (?:apply|create|get|delete|describe|logs|exec|port-forward|-n) ")
PLAIN_WORD = re.compile(r"[\w./~][\w./:-]*")
_CURL_OPTIONS = ("-X", "-H", "-d", "-o", "-u")
_NEEDS_VALUE = re.compile(
    r"--(?!(?:no|is|use|show|print|generate|skip|ignore|over|with|enable|disable|allow|auto|keep|include|from)[-_a-z])"
    r"[\w-]+[-_](?:name|path|file|dir|port|size|url|id)"
)
_MALFORMED_WORDS = {
    re.compile(r"-{3,}[a-z][\w.-]+(?:=.*)?"): "this flag has more than two dashes",
    re.compile(r"--[\w-]+\.(?:py|sh)"): "a script's name is written as a flag here",
    re.compile(r"[a-z][\w./-]*[a-z0-9]--[a-z-]{4,}=.*"): "a space is missing before `--` here",
    re.compile(r"([\w./-]{6,200}\.(?:sh|py|ya?ml))\1"): "this path stands twice",
    re.compile(r"[\w./-]+\.(?:ymal|yalm|yam|yaml[a-z]|jsno|josn)"): "the end of this file's name is misspelt",
    re.compile(r"([a-z.]+\.(?:io|com))/\1/.*"): "the registry stands twice in this name",
}


def check_arguments(context: Context, command: Command) -> Iterator[Finding]:
    found = chain(
        _misspelt_program(command), _malformed_words(command), _wrong_operands(command), check_urls(context, command)
    )
    yield from map(context.softened, found)


def check_unread_commands(context: Context) -> Iterator[Finding]:
    """Warns of a misspelt kubectl in a fence with no language, which the slip keeps from being read as shell."""
    page = context.page
    if all(block.language for block in page.blocks) or context.is_manifest_file:
        return
    read = {command.where.line for command in page.commands}
    for line, row in enumerate(context.editor.rows(page.path)):
        start = _LIKE_A_COMMAND.match(row) if line not in read else None
        if start and (meant := typo_of(start[1], ("kubectl",))) and not _OTHER_PROGRAMS.fullmatch(start[1]):
            message = f"`{start[1]}` is no known program; did you mean `{meant}`?"
            yield finding("command-usage", Location(page.path, line), message, certain=False)


def _misspelt_program(command: Command) -> Iterator[Finding]:
    program = command.words[0]
    if program in _COMMON_PROGRAMS or not (command.words[1:] and program.isalnum() and program.islower()):
        return
    meant = typo_of(program, _COMMON_PROGRAMS)
    if meant and not _OTHER_PROGRAMS.fullmatch(program) and program != f"{meant}s":
        # Swapped letters make no other program's name, and neither does a slip in so long a name as kubectl's.
        certain = sorted(program) == sorted(meant) or (meant == "kubectl" and not program.endswith("ctl"))
        if certain or len(meant) > 4 or (meant in ("curl", "wget") and "://" in command.words[-1]):
            edits = [Edit(command.lines[0], program, meant)] if certain else []
            message = f"`{program}` is no known program; did you mean `{meant}`?"
            yield finding("command-usage", command.where, message, certain=certain, edits=edits)


def _malformed_words(command: Command) -> Iterator[Finding]:
    words = command.words if command.words[0] not in ("echo", "printf", "grep", "sed") else ()
    for word, following in pairwise((*words, "")):
        message = next((why for form, why in _MALFORMED_WORDS.items() if len(word) < 500 and form.fullmatch(word)), "")
        if _NEEDS_VALUE.fullmatch(word) and re.match(r"--[a-z]", following):
            message = f"`{word}` seems to lack its value, since `{following.partition('=')[0]}` follows it"
        if message:
            yield finding("command-usage", line_of(command, word), message, certain=False)


def _wrong_operands(command: Command) -> Iterator[Finding]:
    program, arguments = command.words[0], command.words[1:]
    if program == "curl":
        for flag, value in pairwise(arguments):
            if flag in _CURL_OPTIONS and re.fullmatch(r"-[a-zA-Z]|--[a-z-]+", value):
                yield finding(
                    "command-usage", line_of(command, flag), f"`{flag}` has no value, and takes `{value}` for one"
                )
    elif program == "cd" and len(arguments) > 2 and all(map(PLAIN_WORD.fullmatch, arguments[:3])):
        if any(word.startswith("-") for word in arguments):
            yield finding(
                "command-usage", command.where, "`cd` takes one folder; start a new line for the next command"
            )
    elif program.startswith("./") and arguments[:1] in ((".sh",), (".py",)):
        yield finding("command-usage", command.where, f"a space splits the name `{program}{arguments[0]}`")
    elif program.startswith("python") and arguments[:1] == ("-m",) and "".join(arguments[1:2]).endswith(".py"):
        yield finding("command-usage", command.where, "`python -m` takes a module's name, with no `.py`")
