"""What a kubectl command would do with the manifests that it is given."""

from __future__ import annotations

import json
import posixpath
from functools import partial
from pathlib import Path

from guidecheck.errors import GuideError
from guidecheck.guides.model import Link
from guidecheck.guides.reading import SENDING_VERBS, Content, Use
from guidecheck.guides.repository import url_of_kustomization
from guidecheck.guides.shell.call import Call
from guidecheck.guides.shell.files import Missing
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.guides.shell.programs.generators import generate
from guidecheck.guides.text import Text


def run_kubectl(command: Kubectl, call: Call) -> list[Content]:
    """Records the uses, and returns what the command prints."""
    reading = call.shell.reading
    if command.flag("raw"):  # its input is the body of a request, and need not be an object
        return []
    sends = command.verb in SENDING_VERBS and not command.is_dry_run
    verb = command.verb if sends or command.verb == "delete" else "check"
    use = partial(
        Use, by=call.draft, where=call.where, verb=verb, namespace=command.flag("namespace"), action=reading.action
    )
    sources: list[Content] = []
    for name in (each for flag in command.all("filename") for each in flag.split(",")):
        found = _operand(name, command, call)
        if sends and not found and not call.draft.skipped:
            link = _leave_out(name, call)
            call.shell.files.miss(Missing(name, link, use))
        sources += found
    if sends and command.flag("kustomize") and not call.draft.skipped:
        url = url_of_kustomization(_leave_out(command.flag("kustomize"), call).target)
        reading.links += [Link(url, call.where)] if url else []
    if command.verb == "create" and (body := generate(command, partial(_contents, call), reading.slots)):
        text = Text.at(call.where, json.dumps(body, ensure_ascii=False))
        sources.append(Content(text, call.draft, object(), is_generated=True))
        if command.is_dry_run:
            return sources
    for source in call.open(command.all("patch-file")):
        reading.use(Use(source, call.draft, call.where, "patch"))
    for source in sources:
        if source.altered_by and sends and not call.draft.skipped:
            message = f"this manifest goes through `{source.altered_by}`, which guidecheck cannot follow"
            fix = "write the manifest as it is to be applied, or put `guidecheck: skip` before the block"
            reading.problems.append(GuideError(message, where=call.where, fix=fix))
        reading.use(use(source))
    return sources if command.is_dry_run else []


def _operand(name: str, command: Kubectl, call: Call) -> list[Content]:
    shell = call.shell
    if name in ("-", "/dev/stdin") or shell.reading.slots.as_written(name).startswith("<("):
        return call.piped(name)
    if "://" in shell.reading.slots.with_values(name):
        return call.fetch(name)
    sources = shell.files.open(name, recursive=bool(command.flag("R") or command.flag("recursive")))
    if not sources and shell.last_shown and command.verb in SENDING_VERBS and "/" not in name.removeprefix("./"):
        if not call.draft.skipped:
            shell.files.report_slip(name, call.where)
        sources, shell.last_shown = [shell.last_shown], None
        shell.files.save_first(name, sources[0])
        shell.files.write(name, sources)
    return sources


def _leave_out(name: str, call: Call) -> Link:
    written = call.shell.reading.slots.as_written(name)
    link = Link("<(...)" if written.startswith("<(") else written, call.where)
    call.shell.reading.unread.append(link)
    return link


def _contents(call: Call, name: str) -> dict[str, str]:
    """Return the contents that `--from-file` reads. A file that only the reader has becomes a placeholder."""
    sources = call.piped(name) or call.shell.files.open(name, suffixes=("",))
    if len(sources) > 1 and all(isinstance(source.origin, Path) for source in sources):
        return {source.text.path: source.text.content for source in sources}
    written = call.shell.reading.slots.as_written(name)
    if sources and not any(source.altered_by for source in sources):
        return {written: "".join(source.text.content for source in sources)}
    base = posixpath.basename(written)
    if base in call.shell.reading.slots.values:
        call.shell.files.save_first(name, call.source(Text.at(call.where, call.shell.reading.slots.values[base])))
    return {written: call.shell.variables.unknown(base, f"<{written}>")}
