"""Finds variables that the shell expands when it should not, or leaves alone when it should expand them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.guides.shell.script import parse_script
from guidecheck.guides.shell.syntax import Pipeline, Redirect, SimpleCommand
from guidecheck.lint.checks.code.variables import VARIABLE
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding

_ASSIGNED = re.compile(r"(?m)^[ \t]*(?:export +)?([A-Za-z_]\w*)=")
_SINGLE_QUOTED = re.compile(r"""(?:[\w.-]+=)*'([^']*)'""")
_SET_INSIDE = re.compile(r"""(?m)^[ \t]+(?:- name: ["']?|(?:export +)?(?=\w+=)|for )([A-Za-z_]\w*)""")
# These pass their words on as data, where others may hand them to a second shell.
_SENDS_AS_DATA = ("curl", "helm", "aws", "gcloud", "az", "kubectl", "oc")
_QUOTES = "\"'\\"
_RUNS_LATER = re.compile(r"exec|run|ssh|debug|rsh|--command.*|--|-c")
_FILLED_VALUE = re.compile(
    r"""(?m)^[ \t-]*(?:name|namespace|image|claimName|serviceAccountName|storageUri|bucketName): .*?\$\{?([A-Z]\w+)"""
)


def check_expansion(context: Context) -> Iterator[Finding]:
    """These are warnings, since the reader's shell may have any variable, or a later program fill it in."""
    assigned: set[str] = set()
    has_variables = "$" in context.source or "export " in context.source
    for text in context.shell_texts if has_variables and not context.is_dated else ():
        script = parse_script(text)
        for pipeline in script.pipelines():
            for command in pipeline:
                for offset, message in _mistakes(context, pipeline, command, assigned):
                    yield finding("shell-state", text.where_at(offset), message, certain=False)
            assigned.update(_names_set_by(pipeline[0]))


def _names_set_by(command: SimpleCommand) -> list[str]:
    words = [word.raw for word in command.words]
    names = [match[1] for word in words if (match := _ASSIGNED.match(word))]
    return names if words[:1] == ["export"] or len(names) == len(words) else []


def _mistakes(
    context: Context, pipeline: Pipeline, command: SimpleCommand, assigned: set[str]
) -> Iterator[tuple[int, str]]:
    yield from _set_for_one_command(command, assigned)
    yield from _in_single_quotes(command, assigned)
    is_applied = _is_applied_as_it_is(pipeline)
    for redirect in (each for each in command.redirects if each.body):
        if not re.search(r"""["'\\]""", redirect.target.raw):
            yield from _meant_for_container(context, redirect, assigned)
            yield from _meant_for_script(redirect, assigned)
        elif is_applied:
            body = "".join(part.text for part in redirect.body)
            for name, offset in _unfilled_in(body, assigned):
                message = f"the quotes around `{redirect.target.raw.strip(_QUOTES)}` keep `{name}` from being expanded"
                yield redirect.body_offset + offset, message
    if len(pipeline) == 1 and is_applied:
        yield from _applied_unfilled(context, command, assigned)


def _is_applied_as_it_is(pipeline: Pipeline) -> bool:
    kubectl = Kubectl.parse([word.raw for word in pipeline[-1].words])
    is_direct = all(each.words and each.words[0].raw == "cat" for each in pipeline[:-1])
    return is_direct and kubectl is not None and kubectl.verb in ("apply", "create")


def _set_for_one_command(command: SimpleCommand, assigned: set[str]) -> Iterator[tuple[int, str]]:
    """Catches `A=1 program $A`, where the shell expands the arguments before it sets the variable."""
    given: set[str] = set()
    is_argument = False
    for word in command.words:
        if not is_argument and (name := _ASSIGNED.match(word.raw)):
            given.add(name[1])
            continue
        is_argument = True
        for part in (part for part in word.parts if part.kind == "parameter") if given else ():
            if (used := VARIABLE.match(part.text)) and used[1] in given - assigned:
                yield (
                    part.offset,
                    f"the shell expands `{part.text}` before this command sets it; set it on its own line",
                )
                return


def _in_single_quotes(command: SimpleCommand, assigned: set[str]) -> Iterator[tuple[int, str]]:
    words = [word.raw for word in command.words]
    if not words or words[0] not in _SENDS_AS_DATA or any(map(_RUNS_LATER.fullmatch, words)):
        return
    for word in command.words:
        quoted = _SINGLE_QUOTED.fullmatch(word.raw)
        for used in VARIABLE.finditer(word.raw) if quoted else ():
            if used[1] in assigned and used[1].isupper():
                yield word.offset + used.start(), f"the shell does not expand `{used[1]}` between single quotes"
                return


def _meant_for_container(context: Context, heredoc: Redirect, assigned: set[str]) -> Iterator[tuple[int, str]]:
    """Catches a variable that a manifest sets for its container, and that the reader's shell empties first."""
    body = "".join(part.text for part in heredoc.body)
    if "apiVersion" not in body or re.search(r"(?m)^[ \t]*(?:source|\.) \S", context.source.replace(body, "")):
        return
    inside = set(_SET_INSIDE.findall(body)) - assigned
    for part in (part for part in heredoc.body if part.kind == "parameter"):
        name = used[1] if (used := VARIABLE.match(part.text)) else ""
        is_passed_on = re.search(rf"""{name}(?:["']?\s+value: |=)["']?\$\{{?{name}\b""", body)
        if name in inside and not is_passed_on and not context.mentions(name):
            yield part.offset, f"the reader's shell empties `{part.text}` before the container sees it; write `\\$`"
            return


def _meant_for_script(heredoc: Redirect, assigned: set[str]) -> Iterator[tuple[int, str]]:
    """Catches a script's own variable or argument, which the reader's shell empties while it writes the script."""
    body = "".join(part.text for part in heredoc.body)
    inside = {*_ASSIGNED.findall(body), "1", "2", "@", "BASH_SOURCE"} - assigned if body.startswith("#!") else set()
    for part in (part for part in heredoc.body if part.kind == "parameter" and inside):
        name = re.sub(r"[^\w@].*", "", part.text.lstrip("${"))
        if name in inside and not re.search(rf"""(?m)^(?:export )?{re.escape(name)}=["']?\$\{{?{name}""", body):
            yield part.offset, f"the reader's shell empties `{part.text}` as it writes the script; quote the delimiter"
            return


def _unfilled_in(manifest: str, assigned: set[str]) -> Iterator[tuple[str, int]]:
    """The first of the page's variables that stands in a field where no container could expand it."""
    for value in _FILLED_VALUE.finditer(manifest):
        if value[1] in assigned:
            yield value[1], value.start(1)
            return


def _applied_unfilled(context: Context, command: SimpleCommand, assigned: set[str]) -> Iterator[tuple[int, str]]:
    kubectl, checkout = Kubectl.parse([word.raw for word in command.words]), context.checkout
    for name in kubectl.all("filename") if kubectl and checkout and assigned else ():
        files = checkout.ending_in(posixpath.normpath(name)) if checkout else []
        is_edited = re.search(r"(?i)\bsed |envsubst|replace|\bedit", context.source)
        if checkout and len(files) == 1 and not is_edited:
            for variable, _ in _unfilled_in(checkout.read(files[0]), assigned):
                yield command.offset, f"kubectl does not expand `{variable}` in `{name}`; pipe it through `envsubst`"
