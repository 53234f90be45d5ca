"""Runs the checks of each program that a page calls, and holds those of curl and chmod."""

from __future__ import annotations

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
from guidecheck.lint.checks.commands.ports import check_ports
from guidecheck.lint.checks.commands.rooted import check_rooted_paths
from guidecheck.lint.checks.commands.slips import check_slips, check_step_after_clone
from guidecheck.lint.checks.commands.tools import check_tool
from guidecheck.lint.checks.commands.usage import Usage, read_usage
from guidecheck.lint.checks.kubectl.effects import check_kubectl, check_large_definitions
from guidecheck.lint.checks.kubectl.fields import check_fields
from guidecheck.lint.checks.kubectl.flags import check_flag_values
from guidecheck.lint.checks.kubectl.operands import check_operands
from guidecheck.lint.checks.kubectl.resources import check_resource
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding

_BODY_FLAGS = ("-d", "--data", "--data-raw", "--data-binary", "--json")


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
        yield from check_slips(command) if not context.is_dated else ()
        if command.words[0] == "curl":
            yield from _check_json_body(context, command)
    yield from check_unread_commands(context)
    yield from check_kustomization(context)
    yield from check_ports(context)
    for command, following in pairwise(context.page.commands):
        if command.words[:2] == ("git", "clone"):
            yield from map(context.softened, check_step_after_clone(command, following))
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
