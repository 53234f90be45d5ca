"""Which processor a page runs an image on."""

from __future__ import annotations

import re

from guidecheck.guides.model import Command
from guidecheck.lint.context import Section
from guidecheck.lint.online.survey import PageSurvey, option_values

_ARCH_LABELS = ("kubernetes.io/arch", "beta.kubernetes.io/arch")
_ASCEND = re.compile(r"(?i)huawei\.com/(?:ascend|npu)|/dev/davinci")
_ASCEND_IMAGE = re.compile(r"(?<![a-z])(?:ascend|cann|npu)(?![a-z])")
_OTHER_DEVICE = re.compile(r"(?:nvidia|amd)\.com/|--gpus")
_X86 = re.compile(r"(?i)x86|amd64")
_PROCESSOR = re.compile(r"amd64|arm64|arm|ppc64le|s390x|riscv64")


class Processors:
    def __init__(self, survey: PageSurvey) -> None:
        self._sections = survey.sections
        source = survey.context.source_with_assets
        self._is_for_ascend_alone = bool(_ASCEND.search(source)) and not _OTHER_DEVICE.search(source)
        self._speaks_of_x86 = bool(_X86.search(source))  # some Ascend servers have it

    def wanted_for(self, image: str, holder: Section | Command | None) -> tuple[str, bool]:
        """Return the processor for the image in a mapping or a command, and whether the page leaves no doubt."""
        stated: set[str] = set()
        words: list[str] = []
        if isinstance(holder, Section):
            around = self._around(holder)
            stated = {processor for section in around for processor in _selected(section)}
            words = [str(key) for section in around for key in section.value]
        elif holder:
            words = list(holder.words)
            stated = {"".join(value.split("/")[1:2]) or value for value in option_values(words, "--platform")}
        if stated:
            only = stated.pop()
            return only if not stated and _PROCESSOR.fullmatch(only) else "", True
        if any(map(_ASCEND.search, words)):
            return "arm64", not self._speaks_of_x86
        may_run_on_ascend = self._is_for_ascend_alone or _ASCEND_IMAGE.search(image)
        return "arm64" if may_run_on_ascend and not self._speaks_of_x86 else "", False

    def _around(self, holder: Section) -> list[Section]:
        """The mappings of a container's pod. For an image outside a pod, as a TrainJob has, those of its object."""
        is_container = holder.path[-2:-1] in (("containers",), ("initContainers",))
        top = holder.path[:-2] if is_container else ()
        return [each for each in self._sections if each.document is holder.document and each.path[: len(top)] == top]


def _selected(section: Section) -> list[str]:
    """The processors that a node selector or a required affinity allows."""
    value = section.value
    if section.path[-1:] == ("nodeSelector",):
        return [str(value[label]) for label in _ARCH_LABELS if label in value]
    is_required = "nodeSelectorTerms" in section.path and value.get("key") in _ARCH_LABELS
    if not is_required:
        return []
    allowed = value.get("values")
    return list(map(str, allowed)) if value.get("operator") == "In" and isinstance(allowed, list) else ["any"]
