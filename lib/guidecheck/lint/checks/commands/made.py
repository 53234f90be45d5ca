"""Finds a command that uses an image, a cluster, an environment or a download under another name than it was given."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from guidecheck.guides.model import Command
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest

_NAME = r"([\w$][\w${}./:@-]*)(?!\S)"
_TAGGED = r"([a-z][\w.-]*/[\w./-]+:\w[\w.-]*)(?!\S)"
_FILE = r"(?:\S*/)?([\w${}.+-]+\.(?:ya?ml|json|sh|py|t?gz|tar|zip|whl|deb|rpm|txt|run))(?!\S)"
_WRITTEN_FILE = re.compile(r"[>|](?<![>\d]>)(?: ?tee)? ?([\w-]+)\.(ya?ml|json|txt|log|toml|env)\b")
_MAX_FILES = 50  # each costs a pass over the page
_CLOUD = r"(?:az aks|eksctl(?= \w+ cluster ))"
_NAMED = rf"(?<!\S)(?:-n|--name)[ =]{_NAME}"
_IMAGE_TOOL = r"(?:docker|podman|nerdctl)"


@dataclass(frozen=True)
class _Thing:
    """Something that one command makes and others use. The first group of each pattern is its name."""

    title: str
    made_by: re.Pattern[str]
    used_by: re.Pattern[str]
    likeness: float  # from which a name that was never made is taken for one that is never used


def _thing(title: str, made_by: list[str], used_by: list[str], likeness: float) -> _Thing:
    return _Thing(title, re.compile("|".join(made_by)), re.compile("|".join(used_by)), likeness)


_THINGS = (
    _thing(
        "image",
        [rf"{_IMAGE_TOOL} (?:buildx )?build .*?(?:-t|--tag)[ =]{_NAME}", rf"{_IMAGE_TOOL} tag \S+ {_NAME}"],
        [rf"(?:{_IMAGE_TOOL} (?:push|tag)|kind load docker-image|minikube image load) {_NAME}"],
        0.6,
    ),
    _thing(
        "image",
        [rf"{_IMAGE_TOOL} pull {_TAGGED}"],
        [rf"{_IMAGE_TOOL} run (?:.* )?(?<!-[vpe] ){_TAGGED}"],
        0.85,
    ),
    _thing(
        "kind cluster",
        [rf"kind create cluster .*?(?:-n|--name)[ =]{_NAME}"],
        [rf"kind (?:load|delete|export|get) .*?(?:-n|--name)[ =]{_NAME}", rf"kubectl .*?context[ =]kind-{_NAME}"],
        0,
    ),
    _thing(
        "cluster",
        [rf"gcloud (?:\w+ )?container clusters create(?:-auto)? {_NAME}", rf"{_CLOUD} create .*?{_NAMED}"],
        [
            rf"gcloud (?:\w+ )?container clusters (?:delete|get-credentials) {_NAME}",
            rf"{_CLOUD} (?:delete|get-credentials) .*?{_NAMED}",
        ],
        0,
    ),
    _thing("Conda environment", [rf"conda create .*?(?:-n|--name)[ =]{_NAME}"], [rf"conda activate {_NAME}"], 0),
    _thing(
        "virtual environment",
        [r"(?:python[\d.]* -m venv|virtualenv|uv venv) (?:\S*/)?([\w.][\w.-]*)$"],
        [r"(?:source|\.) (?!/)(?:\S*/)?([\w.-]+)/bin/activate"],
        0,
    ),
    _thing(
        "file",
        [rf"(?:wget|curl) (?:.* )?(?:-[a-zA-Z]*[oO] ){_FILE}", rf"(?:wget|curl (?=.*-[a-zA-Z]*O\b)).* {_FILE}"],
        [
            rf"(?:kubectl|oc|helm) .*?(?:-f|--values) (?!\S*://){_FILE}",
            rf"(?:tar \S+|unzip|chmod \S+|(?:ba)?sh|python[\d.]*|dpkg -i|rpm \S+) {_FILE}",
        ],
        0.75,
    ),
)
_PROGRAMS = re.compile(r"docker|podman|nerdctl|kind|gcloud|az|eksctl|conda|python[\d.]*|virtualenv|uv|wget|curl")


def check_made_things(context: Context) -> Iterator[Finding]:
    """These are warnings, since the reader may have the other one too."""
    if context.is_dated:
        return
    yield from _check_endings(context)
    commands = context.page.commands
    if not any(_PROGRAMS.fullmatch(command.words[0]) for command in commands):
        return
    lines = [(command, " ".join(command.words)[:1000]) for command in commands]
    for thing in _THINGS:
        yield from _check_thing(context, thing, lines)


def _check_endings(context: Context) -> Iterator[Finding]:
    """Reports `config.json` where the page has written `config.yaml`, and never names that again."""
    files = ((text, each[1], each[2]) for text in context.shell_texts for each in _WRITTEN_FILE.finditer(text.content))
    for text, stem, ending in islice(files, _MAX_FILES):
        other = re.compile(rf"(?<![\w./-]){re.escape(stem)}\.(?!{ending}\b)\w{{2,4}}(?![\w.])")
        readers = (each for each in context.page.commands if each.where > text.where())
        uses = [(each, word) for each in readers for word in each.words[1:] if other.fullmatch(word)]
        if uses and context.source.count(f"{stem}.") == 1 + len(uses) and not _is_explained(context, uses[0][1], []):
            message = f"no step makes the file `{uses[0][1]}`; the page makes `{stem}.{ending}`"
            yield finding("undefined-name", line_of(*uses[0]), message, certain=False)


def _check_thing(context: Context, thing: _Thing, lines: list[tuple[Command, str]]) -> Iterator[Finding]:
    made: list[str] = []
    # The only thing that the page makes may be used elsewhere, and still be the one that is meant here.
    used_names = {_name_in(thing.used_by, line) for _, line in lines} if thing.likeness else set()
    for command, line in lines:
        used = _name_in(thing.used_by, line) if made else None
        if used and used not in made and not _is_explained(context, used, lines):
            unused = [name for name in made if name not in used_names]
            if meant := nearest(used, unused, thing.likeness):
                message = f"no step makes the {thing.title} `{used}`; the page makes `{meant}`"
                yield finding("undefined-name", line_of(command, used), message, certain=False)
        if name := _name_in(thing.made_by, line):
            made.append(name)


def _name_in(pattern: re.Pattern[str], line: str) -> str | None:
    match = pattern.match(line)
    return next(filter(None, match.groups())).removesuffix(":latest") if match else None


def _is_explained(context: Context, name: str, lines: list[tuple[Command, str]]) -> bool:
    """Whether the thing may come from elsewhere: from the repository, from another step, or from the reader."""
    is_in_repository = context.checkout is not None and bool(context.checkout.named(posixpath.basename(name)))
    is_written = re.search(rf"(?:> ?|\btee | -[oO] |\bpull |\b(?:mv|cp) \S+ )\S*{re.escape(name)}", context.source)
    is_built = any(name in line and " build " in line for _, line in lines)
    is_built = is_built or (name == ".venv" and "uv " in context.source)  # uv's default
    return is_in_repository or bool(is_written) or is_built or context.mentions(name)
