"""Finds a request to a port that the page's own port forwarding does not listen on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.guides.model import Command
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import listed

_ROWS_AFTER_FORWARD = 20
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d+)")

_Forwards = list[tuple[Command, Kubectl]]


def check_ports(context: Context) -> Iterator[Finding]:
    forwards = [(command, each) for command, each in context.kubectl if each.verb == "port-forward"]
    yield from list(_check_forwarded_ports(context, forwards)) or _check_swapped_ports(context, forwards)


def _check_forwarded_ports(context: Context, forwards: _Forwards) -> Iterator[Finding]:
    """Reports a request to a local port that nothing serves, after forwarding another that nothing uses."""
    ports = [pair.partition(":")[0] for _, each in forwards for pair in each.operands[2:]]
    if not ports or not all(map(str.isdecimal, ports)):
        return
    used = _LOCAL_PORT.findall(context.source)
    unused = [port for port in ports if port not in used]
    for command in context.page.commands if unused else ():
        asked = _LOCAL_PORT.search(" ".join(command.words)) if command.words[0] == "curl" else None
        follows = any(context.is_in_same_sequence(forward.where, command.where) for forward, _ in forwards)
        if asked and asked[1] not in ports and follows and forwards[0][0].where < command.where:
            message = f"nothing forwards the local port {asked[1]}; the page forwards {listed(unused)}"
            certain = len(unused) == len(ports) and not context.is_dated
            yield finding("undefined-name", line_of(command, asked[0]), message, certain=certain)


def _check_swapped_ports(context: Context, forwards: _Forwards) -> Iterator[Finding]:
    """Warns of `port-forward LOCAL:REMOTE` where the text after it sends the reader to REMOTE on this machine."""
    pairs = [(command, pair) for command, each in forwards for pair in each.operands[2:]]
    served = {pair.partition(":")[0] for _, pair in pairs}
    for command, pair in pairs:
        local, _, remote = pair.partition(":")
        after = context.editor.rows(command.where.path)[command.where.line :][:_ROWS_AFTER_FORWARD]
        asked = _LOCAL_PORT.findall("\n".join(after))
        if local.isdecimal() and remote in asked and local not in asked and remote not in served:
            message = f"`{pair}` listens on the local port {local}, but the page goes on to use the local port {remote}"
            yield finding("undefined-name", line_of(command, pair), message, certain=False)
