"""What a fence holds. Its label is often missing or wrong, so its content has the first word."""

from __future__ import annotations

import re
from typing import Literal

from guidecheck.guides.documents.shapes import looks_like_manifest, starts_as_yaml
from guidecheck.guides.shell.transcript import has_prompts, has_root_prompts
from guidecheck.guides.text import Text

Language = Literal["yaml", "shell", "python", "other"]

SHELL_LABELS = frozenset(("bash", "sh", "shell", "zsh", "shell-script", "shellscript", "ksh"))
_PYTHON_LABELS = frozenset(("python", "py", "python3", "ipython", "ipython3"))
_QUOTING_LABELS = frozenset(("markdown", "md", "mdx", "diff", "patch", "rst", "gherkin"))
_LIKE_YAML_LABELS = frozenset(("cue", "jsonnet", "libsonnet", "rego", "hcl", "terraform"))
_TEMPLATE_LABELS = frozenset(("html", "go-template", "gotemplate", "helm", "jinja", "jinja2"))
_VAGUE_LABELS = frozenset(
    ("", "text", "txt", "plain", "plaintext", "none", "console", "terminal", "shell-session", "shellsession",
     "sh-session", "bash-session", "cmd", "command", "commandline", "cli", "yaml", "yml", "powershell", "pwsh",
     "fish", "default")
)  # fmt: skip
_FIRST_ROW = re.compile(r"^[ \t]*([^#\s].*)", re.M)
_HEREDOC = re.compile(r"""^[a-z][^\n:]{0,200}?<<-? ?["']?[A-Z]""", re.M)
_MARKS_LINES = re.compile(r"\s*(?:#|//) ?highlight-(?:next-line|start|end)\s*")
_DIFF_ROW = re.compile(r"^\+(?: |$)", re.M)
_DIFF_HEADER = re.compile(r"diff |index [0-9a-f]|--- \S|\+\+\+ ")
_COMMAND_ROW = re.compile(r"^(?:\$ \w|kubectl (?:apply|create) )", re.M)
_COMMAND = re.compile(
    r"(?:sudo +)?(?:(?:kubectl|oc|helm|curl|wget|cat|sed|envsubst|export|cd|git|docker|pip3?|echo|tee|mkdir|kind"
    r"|kustomize|chmod|source|torchrun|make|apt(?:-get)?|ls) +[^\s=(:]|(?:cat|tee)[<>]|[A-Za-z_]\w*=\S)"
)
_OTHER_COMMAND = re.compile(
    r"(?:sudo|podman|istioctl|kueuectl|vcctl|arena|minikube|gcloud|aws|az|eksctl|jq|yq|uv|python3?|bash|sh|unset|rm|cp"
    r"|mv|tar|openssl) +[\w'\"$./-]|watch .*kubectl |sleep \d|for \w+ in .*\bdo\b|\./[\w/.-]+\.sh\b"
)


def as_rendered(text: Text) -> Text:
    """Drops the comments with which Docusaurus marks lines, since its reader never sees them."""
    if "highlight-" not in text.content:
        return text
    return Text.of_rows(text.path, (each for each in text.rows() if not _MARKS_LINES.fullmatch(each[1])))


def starts_with_command(content: str) -> bool:
    first = _FIRST_ROW.search(content)
    return bool(first and _COMMAND.match(first[1]))


def content_of(label: str, text: Text) -> Language:
    first = _FIRST_ROW.search(text.content)
    if not first or label in _QUOTING_LABELS:
        return "other"
    if label in _LIKE_YAML_LABELS and re.search(r"(?m)\{$", text.content):
        return "other"
    if label in _TEMPLATE_LABELS and re.search(r"\{[{%]", text.content):
        return "other"
    if re.match(r"# (?:cat|kubectl)\b.*<<", text.content) and re.search(r"(?m)^[A-Z]+$", text.content):
        return "shell"  # root's prompt
    if starts_as_yaml(text.content) and (label in ("yaml", "yml") or looks_like_manifest(text.content)):
        return "other" if "\n+" in text.content and _DIFF_ROW.search(text.content) else "yaml"
    if re.match(r"(?:\$ )?(?:cat|kubectl|oc)\b.*<<", first[1]) or (
        label in ("yaml", "yml") and _HEREDOC.search(text.content)
    ):
        return "shell"
    is_command = _COMMAND.match(first[1]) or _OTHER_COMMAND.match(first[1]) or has_root_prompts(text.content)
    if label in SHELL_LABELS or (label in _VAGUE_LABELS and (is_command or has_prompts(text))):
        return "shell"
    if label in _PYTHON_LABELS:
        return "python"
    return "yaml" if label in ("yaml", "yml") else "other"


def may_be_output(label: str) -> bool:
    """Whether a fence that holds no code for the page may hold output. One marked as Go or TOML does not."""
    return label in _VAGUE_LABELS or label in ("output", "out", "stdout", "log", "logs", "json", "bash", "shell", "sh")


def says_nothing(label: str) -> bool:
    """Whether the label leaves open what a fence holds. JSON may be output too, but is JSON all the same."""
    return label != "json" and may_be_output(label)


def after_diff(label: str, text: Text) -> Text | None:
    """Return the text that a diff leaves. A line of `---` stands between its hunks, as between documents of YAML."""
    if label not in ("diff", "patch", "yaml", "yml") or not re.search(r"(?m)^\+(?!\+\+ )", text.content):
        return None
    rows = [(line, row) for line, row in text.rows() if not _DIFF_HEADER.match(row)]
    has_column = all(row[:1] in "+-@ " for _, row in rows)  # hand-written diffs put the sign into the indentation
    kept = []
    for line, row in rows:
        if row.startswith("@@"):
            kept.append((line, "---"))
        elif row == "---" or not row.startswith("-"):
            kept.append((line, row[1:] if has_column and row != "---" else re.sub(r"^\+", " ", row)))
    return Text.of_rows(text.path, kept)


def split_commands(yaml: Text) -> tuple[Text, Text | None]:
    """Split a fence into its YAML and the commands that follow the YAML at the margin, if there are any."""
    command = _COMMAND_ROW.search(yaml.content)
    if not command:
        return yaml, None
    return yaml.with_content(yaml.content[: command.start()]), yaml.after(yaml.content.count("\n", 0, command.start()))
