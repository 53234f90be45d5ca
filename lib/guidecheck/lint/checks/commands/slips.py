"""Finds well-known slips in everyday commands, each by the form of its command line. These are warnings."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.guides.model import Command
from guidecheck.lint.finding import Finding, finding

_PIP = r"(?:uv |python[\d.]* -m )?pip3? install"
_NOT_TEXT = r"\S+\.(?:zip|t?gz|tar|ya?ml|jsonl?|sh|bin|csv|parquet|whl|deb)(?!\S)"
_SLIPS = {
    rf"wget (?!.* -\w*O)(?:.* )?-o {_NOT_TEXT}": "`wget -o` names its log; write `-O` to name the download",
    rf"curl (?=(?:.* )?-[fsSLk]*i[fsSLk]*\b)(?:.* )?(?:-o|--output) {_NOT_TEXT}": (
        "`curl -i` writes the headers into the file"
    ),
    r"curl (?!(?:.* )?(?:-[a-zA-Z]*L|--location)).*github\.com/\S+/releases/(?:latest/)?download/": (
        "GitHub redirects to a release's files, so curl saves nothing without `-L`"
    ),
    r"(?:curl|wget|kubectl) .*githubusercontent\.com/\S+/refs/heads/v\d+\.\d+\.\d+/": (
        "a release is a tag; write `refs/tags` for `refs/heads`"
    ),
    r"git clone(?: -\S+)*$": "`git clone` needs a repository",
    r"git \w+ (?:.* )?git@[\w.-]+/": "an address for SSH has `:` after its host",
    rf"{_PIP} (?:.* )?-e -": "`-e` takes the next word for its folder, so put the other flags first",
    rf"{_PIP} (?:.* )?-e \[": "the extras need the project's folder before them, as in `.[dev]`",
    rf"{_PIP} (?:-U |--upgrade )?(?:\S+/)?requirements[\w-]*\.txt": "a file of requirements needs `-r` before it",
    r"uv run \S+\.sh\b": "`uv run` takes a program or a Python script; write `bash` before a shell script",
    r"python[\d.]* \S+\.sh(?!\S)": "Python cannot run a shell script",
    r"(?:ba)?sh \S+\.py(?!\S)": "the shell cannot run a Python script",
    r"(?:expose|exprot|expor) [A-Z_]+=": "a variable is set with `export`",
    r"base64 (?:.* )?-D\b": "only macOS takes `base64 -D`; every system takes `-d`",
    r"brew cask ": "`brew cask` was removed; write `brew install --cask`",
    r"tar -?[a-z]*c[a-z]*f \S+\.zip\b": "`tar` makes no ZIP archive, whatever the file's name",
    r"ssh (?:.* )?-i \S+\.pub\b": "`ssh -i` takes the private key",
    r"(?:docker|podman) run (?:.* )?--name[ =][\w.-]+/[\w.-]": "a container's name cannot hold a `/`",
    r"kubectl set env .*=\S*, [A-Z_]+=": "spaces separate these variables, so each comma becomes part of a value",
    r"([a-z][\w-]+ [a-z][\w-]+) \1 ": "the start of the command stands twice",
    r"!/(?:usr/)?bin/": "the first line of a script starts with `#!`",
}
_PATTERNS = {re.compile(pattern): message for pattern, message in _SLIPS.items()}
_BUILDS_HERE = re.compile(rf"{_PIP} (?:-\w+ )*\.(?:\[\S+\])?$|make(?: (?:build|install|all|deploy))?$|go build ")


def check_slips(command: Command) -> Iterator[Finding]:
    line = " ".join(command.words)[:1000]
    if message := next((message for pattern, message in _PATTERNS.items() if pattern.match(line)), None):
        yield finding("command-usage", command.where, message, certain=False)


def check_step_after_clone(clone: Command, following: Command) -> Iterator[Finding]:
    """Reports a `cd` into a folder that the clone does not make, and a build with no `cd` at all."""
    url = re.fullmatch(r"(?:https://|git@)\S+/([\w.-]+?)(?:\.git)?/?", clone.words[-1])
    if not url or not 0 <= following.where.line - clone.lines[-1] <= 2:
        return
    entered = re.fullmatch(r"cd (?:\./)?(\w[\w.-]*)(?:/\S*)?", " ".join(following.words))
    if entered and url[1] != entered[1]:
        message = f"`git clone` makes the folder `{url[1]}`, and not `{entered[1]}`"
        yield finding("missing-file", following.where, message)
    elif _BUILDS_HERE.match(" ".join(following.words)):
        message = f"this builds the current folder, and not the clone; `cd {url[1]}` first"
        yield finding("missing-file", following.where, message, certain=False)
