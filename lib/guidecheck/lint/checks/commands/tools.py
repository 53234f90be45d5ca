"""Finds slips in the commands of docker, git, pip, Python, torchrun and the clouds' tools, which have no table here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile

from guidecheck.guides.model import Command
from guidecheck.lint.checks.commands.arguments import PLAIN_WORD
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import listed, nearest, suggesting, typo_of

_VERBS = {
    "docker": "attach bake build builder buildx checkpoint commit compose config container context cp create debug "
    "desktop diff events exec export history image images import info init inspect kill load login logout logs "
    "manifest model network node pause plugin port ps pull push rename restart rm rmi run save scout search secret "
    "service stack start stats stop swarm system tag top trust unpause update version volume wait",
    "git": "add am apply archive bisect blame branch checkout cherry-pick clean clone commit config describe diff "
    "fetch grep init lfs log merge mv pull push rebase remote reset restore revert rm show stash status submodule "
    "switch tag worktree",
    "pip": "cache check config debug download freeze hash help index inspect install list lock search show uninstall "
    "wheel",
    "conda": "activate build clean config create deactivate env export info init install list pack remove rename run "
    "search uninstall update upgrade",
    "terraform": "apply console destroy fmt graph import init login output plan providers refresh show state taint "
    "test validate version workspace",
}
_TAKES_NO_UNDERSCORE = ("docker", "podman", "git", "pip", "conda", "az", "aws", "eksctl", "kind", "curl", "wget")
_S3_VERBS = ("cp", "ls", "mb", "mv", "rb", "rm", "sync")
_TORCHRUN_SWITCHES = "standalone module no-python run-path virtual-local-rank help"
_TORCHRUN_OPTIONS = (
    "nnodes nproc-per-node rdzv-backend rdzv-endpoint rdzv-id rdzv-conf max-restarts monitor-interval start-method "
    "role log-dir redirects tee local-ranks-filter node-rank master-addr master-port local-addr logs-specs "
    "event-log-handler numa-binding signals-to-handle duplicate-stdout-filters duplicate-stderr-filters"
)
_DOCKER_BUILD_SWITCHES = re.compile(r"-q|--(?:no-cache|pull|push|load|rm|force-rm|quiet|squash|compress|check)|-.*=.*")

_Slip = tuple[str, str]  # the word to point at, and what is wrong


def check_tool(context: Context, command: Command) -> Iterator[Finding]:
    """These are warnings, since a later release, a plugin or an alias may take the command as it stands."""
    program, arguments = re.sub(r"(?<=[a-z])3[\d.]*$", "", command.words[0]), command.words[1:]
    if not arguments or context.is_dated:
        return
    slips = [*_verb(program, arguments), *_underscores(program, arguments)]
    slips += _CHECKS[program](arguments) if program in _CHECKS else ()
    for word, message in slips[:1]:
        yield finding("command-usage", line_of(command, word), message, certain=False)


def _verb(program: str, arguments: tuple[str, ...]) -> Iterator[_Slip]:
    verbs, verb = _VERBS.get(program, "").split(), arguments[0]
    if verbs and verb not in verbs and re.fullmatch(r"[a-z][\w-]*", verb):
        meant = typo_of(verb, verbs)
        if meant or program == "pip" or (program == "docker" and len(verb) < 3):
            yield verb, f"there is no `{program} {verb}`{suggesting(meant)}"


def _underscores(program: str, arguments: tuple[str, ...]) -> Iterator[_Slip]:
    own_words = arguments
    if program in ("docker", "podman"):  # what follows an image is for its program
        own_words = tuple(takewhile(lambda word: not re.fullmatch(r"[\w./-]+(?::[\w.-]+)?|\$\S+", word), arguments[1:]))
    for word in own_words if program in _TAKES_NO_UNDERSCORE and "--" not in arguments else ():
        if flag := re.match(r"--[a-z-]+_[a-z_-]+", word):
            yield word, f"the flags of `{program}` have no `_`; write `{flag[0].replace('_', '-')}`"


def _python(arguments: tuple[str, ...]) -> Iterator[_Slip]:
    if arguments[0] in ("install", "pip"):
        yield arguments[0], f"Python takes `{arguments[0]}` for a script; write `python -m pip install`"
    elif arguments[:3] == ("-m", "venv", "create") and arguments[3:]:
        yield "create", "`venv` has no verb, and takes `create` for a folder"


def _shell(arguments: tuple[str, ...]) -> Iterator[_Slip]:
    if name := re.match(r"[A-Z_]+(?==)", arguments[0]):
        yield arguments[0], f"the shell takes `{name[0]}=` for a script's name; put it before the shell's own"


def _aws(arguments: tuple[str, ...]) -> Iterator[_Slip]:
    if arguments[0] in _S3_VERBS:
        yield arguments[0], f"there is no `aws {arguments[0]}`; write `aws s3 {arguments[0]}`"
    elif arguments[0] == "s3" and "-r" in arguments:
        yield "-r", "`aws s3` has no flag `-r`; write `--recursive`"


def _sysctl(arguments: tuple[str, ...]) -> Iterator[_Slip]:
    if "=" in arguments:
        yield "=", "`sysctl` takes `NAME=VALUE` with no spaces"


def _torchrun(arguments: tuple[str, ...]) -> Iterator[_Slip]:
    switches, options = _TORCHRUN_SWITCHES.split(), _TORCHRUN_OPTIONS.split()
    words = iter(arguments)
    for word in takewhile(lambda word: word.startswith("--"), words):  # the script's own flags follow its name
        name = word[2:].partition("=")[0].replace("_", "-")
        if " " in word:  # a variable that holds several flags
            return
        if not any(each.startswith(name) for each in (*switches, *options)):
            yield word, f"`torchrun` has no flag `--{name}`{suggesting(nearest(name, options, 0.6), '--')}"
        elif "=" not in word and not any(each.startswith(name) for each in switches):
            next(words, None)


def _build(arguments: tuple[str, ...], *, needs_folder: bool) -> Iterator[_Slip]:
    line = re.sub(r"(?<=[/:=])<[\w-]+>|<[\w-]+>(?=[/:])", "x", " ".join(arguments)).replace("${", "")
    if arguments[0] != "build" or not arguments[1:] or re.search(r"[<>\[{`]|\$\(|\.\.\.|--help| $", line):
        return
    operands: list[str] = []
    words = iter(arguments[1:])
    for word in words:
        if word == "-" or not word.startswith("-"):
            operands.append(word)
        elif not _DOCKER_BUILD_SWITCHES.fullmatch(word):
            next(words, None)
    if len(operands) > 1 and all(map(PLAIN_WORD.fullmatch, operands)):
        yield "build", f"`docker build` takes one folder, but is given {listed(operands)}"
    elif not operands and needs_folder:
        yield "build", "`docker build` needs a folder, such as `.`"


_CHECKS: dict[str, Callable[[tuple[str, ...]], Iterator[_Slip]]] = {
    "python": _python,
    "bash": _shell,
    "sh": _shell,
    "aws": _aws,
    "sysctl": _sysctl,
    "torchrun": _torchrun,
    "docker": partial(_build, needs_folder=True),
    "podman": partial(_build, needs_folder=False),
}
