"""Runs the checks of each program that a page calls, and holds those of curl and git."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from guidecheck.guides.model import Command
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.data import check_request_body
from guidecheck.lint.checks.commands.arguments import check_arguments, check_unread_commands
from guidecheck.lint.checks.commands.files import check_files
from guidecheck.lint.checks.commands.helm import check_helm
from guidecheck.lint.checks.commands.kustomizations import check_kustomization
from guidecheck.lint.checks.commands.paths import check_paths
from guidecheck.lint.checks.commands.rooted import check_rooted_paths
from guidecheck.lint.checks.commands.tools import check_tool
from guidecheck.lint.checks.commands.usage import Usage, read_usage
from guidecheck.lint.checks.kubectl.effects import check_kubectl, check_large_definitions
from guidecheck.lint.checks.kubectl.fields import check_fields
from guidecheck.lint.checks.kubectl.flags import check_flag_values
from guidecheck.lint.checks.kubectl.operands import check_operands
from guidecheck.lint.checks.kubectl.resources import check_resource
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import listed

_BODY_FLAGS = ("-d", "--data", "--data-raw", "--data-binary", "--json")
_ROWS_AFTER_FORWARD = 20
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d+)")


def check_commands(context: Context) -> Iterator[Finding]:
    for command, kubectl in context.kubectl:
        yield from map(context.softened, check_kubectl(command, kubectl))
    usages = [usage for command in context.page.commands if (usage := read_usage(command))]
    for found in _check_usages(context, usages):
        yield context.softened(found)
    missing = [*check_files(context, [usage for usage in usages if usage.is_understood]), *check_rooted_paths(context)]
    explained = {each.line for each in missing} | {remark.where.line for remark in context.page.remarks}
    yield from (*missing, *(each for each in check_paths(context) if each.line not in explained))
    for command in context.page.commands:
        yield from check_arguments(context, command)
        yield from check_tool(context, command)
        if command.words[0] == "curl":
            yield from _check_json_body(context, command)
    yield from check_unread_commands(context)
    yield from check_kustomization(context)
    forwarded = list(_check_forwarded_ports(context))
    yield from forwarded or _check_swapped_ports(context)
    for command, following in pairwise(context.page.commands):
        if command.words[:2] == ("git", "clone") and following.words[0] == "cd":
            yield from _check_folder_of_clone(command, following)
        elif command.words[0] == "chmod" and (name := following.words[0]) in command.words[2:] and "/" not in name:
            message = f"the shell looks for `{name}` on the PATH, and not in this folder; write `./{name}`"
            yield finding("command-usage", following.where, message, certain=False)


def _check_usages(context: Context, usages: list[Usage]) -> Iterator[Finding]:
    for usage in usages:
        yield from usage.mistakes
        if usage.is_understood and usage.program == "kubectl" and not usage.has("help"):
            yield from check_operands(context, usage)
            yield from check_flag_values(usage)
            yield from check_resource(context, usage)
            yield from check_fields(context, usage)
            yield from check_large_definitions(context, usage)
    yield from check_helm(context, [usage for usage in usages if usage.is_understood and usage.program == "helm"])


def _check_json_body(context: Context, command: Command) -> Iterator[Finding]:
    for flag, body, line in zip(command.words, command.words[1:], command.lines[1:], strict=False):
        if flag in _BODY_FLAGS:
            text = Text(command.where.path, body, range(line, line + body.count("\n") + 1))
            yield from check_request_body(text, is_dated=context.is_dated)


def _check_forwarded_ports(context: Context) -> Iterator[Finding]:
    """Reports a request to a local port that nothing serves, after forwarding another that nothing uses."""
    forwards = [(command, each) for command, each in context.kubectl if each.verb == "port-forward"]
    ports = [pair.partition(":")[0] for _, each in forwards for pair in each.operands[2:]]
    if not ports or not all(map(str.isdecimal, ports)):
        return
    source = context.source
    unused = [port for port in ports if port not in _LOCAL_PORT.findall(source)]
    for command in context.page.commands if unused else ():
        asked = _LOCAL_PORT.search(" ".join(command.words)) if command.words[0] == "curl" else None
        follows = any(context.is_in_same_sequence(forward.where, command.where) for forward, _ in forwards)
        if asked and asked[1] not in ports and follows and forwards[0][0].where < command.where:
            message = f"nothing forwards the local port {asked[1]}; the page forwards {listed(unused)}"
            certain = len(unused) == len(ports) and not context.is_dated
            yield finding("undefined-name", line_of(command, asked[0]), message, certain=certain)


def _check_swapped_ports(context: Context) -> Iterator[Finding]:
    """Warns of `port-forward LOCAL:REMOTE` where the text after it sends the reader to REMOTE on this machine."""
    forwards = [(command, each) for command, each in context.kubectl if each.verb == "port-forward"]
    pairs = [(command, pair) for command, each in forwards for pair in each.operands[2:]]
    served = {pair.partition(":")[0] for _, pair in pairs}
    for command, pair in pairs:
        local, _, remote = pair.partition(":")
        after = context.editor.rows(command.where.path)[command.where.line :][:_ROWS_AFTER_FORWARD]
        asked = _LOCAL_PORT.findall("\n".join(after))
        if local.isdecimal() and remote in asked and local not in asked and remote not in served:
            message = f"`{pair}` listens on the local port {local}, but the page goes on to use the local port {remote}"
            yield finding("undefined-name", line_of(command, pair), message, certain=False)


def _check_folder_of_clone(clone: Command, cd: Command) -> Iterator[Finding]:
    url = re.fullmatch(r"(?:https://|git@)\S+/([\w.-]+?)(?:\.git)?/?", clone.words[-1])
    entered = re.fullmatch(r"(?:\./)?(\w[\w.-]*)(?:/.*)?", cd.words[-1])
    is_next_line = 0 <= cd.where.line - clone.lines[-1] <= 2 and len(cd.words) == 2
    if url and entered and is_next_line and url[1] != entered[1]:
        yield finding("missing-file", cd.where, f"`git clone` makes the folder `{url[1]}`, and not `{entered[1]}`")
