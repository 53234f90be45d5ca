"""Models and datasets on the Hugging Face Hub."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import quote

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.context import line_of
from guidecheck.lint.online.access import Unanswered
from guidecheck.lint.online.client import MEGABYTE, WebClient
from guidecheck.lint.online.needs import FOUND, Need, NeedOnPage, Presence
from guidecheck.lint.online.stand_ins import has_blank, is_made_up_name
from guidecheck.lint.online.survey import PageSurvey, option_values

_NAME = r"[A-Za-z0-9][\w-]*/[A-Za-z0-9][\w.-]*"
_URI = re.compile(rf"hf://(?!spaces/|buckets/)(?:(models|datasets)/)?({_NAME})(?:[@:]([\w.-]+))?(?:[/?].*)?", re.ASCII)
_URI_IN_TEXT = re.compile(r"""hf://[^\s"',)\]]+""")
# These settings take the name of a repository or a folder. The loose ones also take names of other services.
_HUB_SETTING = re.compile(r"(?i).*name_or_path|repo_id|(?:hf|hugging_?face)_?(?:model|dataset|repo)(?:_?(?:id|name))?")
_LOOSE_SETTING = re.compile(r"(?i)(?:base_|pretrained_)?(?:model|dataset|tokenizer)(?:_?(?:id|name|path|url))?")
_LOADERS = "from_pretrained|load_dataset|snapshot_download|hf_hub_download|SentenceTransformer"
_PYTHON_VALUE = re.compile(
    rf"""(?:\b(?P<loader>{_LOADERS})\(\s*(?:\w+\s*=\s*)?|\b(?P<key>\w+)["']?\s*[=:]\s*)"""
    r"""["'](?P<value>[^"'\s]+)["'](?!\s*[+%.])"""
)
_FOLDER = re.compile(
    r"(?i)(?:models?|data(?:sets?)?|out(?:puts?)?|saves?|checkpoints?|ckpts?|results?|runs?|weights|tmp|mnt|workspace"
    r"|path|examples?|cache|local|hf|models?[-_].*|.*[-_](?:dir|models?|outputs?))/.*"
    r"|.*\.(?:jsonl?|csv|txt|parquet|ya?ml|py|pt|pth|bin|safetensors|onnx|model)"
)
_WRITES = r"(?:output\w*|export\w*|save\w*|local[-_]dir|push_to_hub|hub_model_id|upload|mkdir(?: -p)?)\W{1,6}"
_OTHER_HUB = re.compile(r"(?i)modelscope|openmind|modelers|HF_ENDPOINT")
_HF_OPTIONS = ("--local-dir", "--cache-dir", "--include", "--exclude", "--revision")


@dataclass(frozen=True)
class HubNeed(Need):
    name: str
    kind: str = ""  # `models` or `datasets`; empty where the page does not say
    revision: str = ""
    rule = "missing-model"

    @property
    def title(self) -> str:
        return f"the Hugging Face {self.kind.removesuffix('s') or 'repository'} `{self.name}`"

    def ask(self, client: WebClient) -> Presence:
        failures = []
        for kind in [self.kind] if self.kind else ["models", "datasets"]:
            try:
                if presence := self._ask_as(client, kind):
                    return presence
            except Unanswered as failure:
                failures.append(failure)
        if failures:
            raise failures[0]
        return Presence("gone", "is gone, or is private to someone else")

    def _ask_as(self, client: WebClient, kind: str) -> Presence | None:
        """Return None if the Hub says that it has no such repository. It says so only to a user with a token."""
        access = client.access
        revision = f"/revision/{quote(self.revision, safe='')}" if self.revision else ""
        url = f"{access.hub}/api/{kind}/{self.name}{revision}?expand=gated&expand=disabled"
        reply = client.request("GET", url, limit=16 * MEGABYTE, token=access.hub_token, is_users=True)
        code, record = reply.headers.get("X-Error-Code"), reply.json()
        if reply.is_ok and isinstance(record, dict):
            if record.get("disabled"):
                return Presence("gone", "has been disabled")
            return Presence("gated") if record.get("gated") else FOUND
        if code == "GatedRepo":
            return Presence("gated")
        if reply.status == 404 and code == "RevisionNotFound":
            return Presence("gone", f"has no revision `{self.revision}`")
        if reply.status == 404 and code == "RepoNotFound":
            return None
        if access.hub_token:
            raise reply.unanswered("check that HF_TOKEN is valid")
        raise reply.unanswered("it is private or gone; with HF_TOKEN set, the Hub gives a definite answer")


def find_models(survey: PageSurvey) -> Iterator[NeedOnPage]:
    is_on_this_hub = not _OTHER_HUB.search(survey.context.source_with_assets)
    for key, value, where in _settings(survey):
        for text in _URI_IN_TEXT.findall(value):
            if (uri := _URI.fullmatch(text)) and _is_real(uri[2]):
                yield NeedOnPage(HubNeed(uri[2], uri[1] or "", uri[3] or ""), where, is_on_this_hub)
        key = key.lstrip("-").replace("-", "_").rpartition(".")[2]
        is_for_hub = bool(_HUB_SETTING.fullmatch(key))
        if (is_for_hub or _LOOSE_SETTING.fullmatch(key)) and _is_real(value) and not _is_local(survey, value):
            kind = "datasets" if "dataset" in key.lower() else "models" if "model" in key.lower() else ""
            yield NeedOnPage(HubNeed(value, kind), where, is_for_hub and is_on_this_hub)


def _is_real(name: str) -> bool:
    is_name = re.fullmatch(_NAME, name, re.ASCII) and ".." not in name
    return bool(is_name) and not has_blank(name) and not any(map(is_made_up_name, name.split("/")))


def _is_local(survey: PageSurvey, name: str) -> bool:
    """Whether `owner/name` is rather a path, or something that the page itself saves or uploads."""
    repository = survey.context.page.repository
    if _FOLDER.fullmatch(name) or (repository and repository.find(repository.root / name)):
        return True
    return bool(re.search(_WRITES + re.escape(name) + r"(?![\w.-])", survey.context.source_with_assets))


def _settings(survey: PageSurvey) -> Iterator[tuple[str, str, Location]]:
    """Each value in the page's YAML, commands and Python, with the key or flag that it is given to."""
    for section in survey.sections:
        for key, value in section.value.items():
            if isinstance(value, str) and "\n" not in value:
                name = section.value.get("name") if key == "value" else key  # an environment variable
                yield str(name), value, section.locate(key)
    for command in survey.commands:
        yield from ((key, value, line_of(command, value)) for key, value in _arguments(command) if "/" in value)
    for match, text in survey.in_python(_PYTHON_VALUE):
        loaded = {"load_dataset": "hf_dataset", "from_pretrained": "hf_model"}.get(match["loader"], "repo_id")
        yield match["key"] or loaded, match["value"], text.where_at(match.start("value"))


def _arguments(command: Command) -> Iterator[tuple[str, str]]:
    words = command.words
    if words[0] in ("hf", "huggingface-cli") and words[1:2] == ("download",):
        if option_values(words, "--repo-type") != ["space"]:
            names = (word for flag, word in pairwise(words[1:]) if flag not in _HF_OPTIONS)
            yield "repo_id", next((word for word in names if "/" in word), "")
    elif words[:2] == ("vllm", "serve"):
        yield "hf_model", "".join(words[2:3])
    for before, word in pairwise(("", *words)):
        if "\n" not in word:  # a script is read as commands of its own
            key, equals, value = word.partition("=")
            yield (key, value) if equals else (before if before.startswith("-") else "", word)
