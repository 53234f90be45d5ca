"""Tells a line that a reader types from a line that a program prints, where no prompt says which it is."""

from __future__ import annotations

import re
from difflib import get_close_matches

_PROGRAMS = (
    "kubectl oc k helm kustomize kind minikube k3d k3s microk8s kubeadm kueuectl vcctl arena argo istioctl ray kn flux"
    " docker podman nerdctl crictl ctr skopeo buildah gcloud gsutil aws eksctl az terraform curl wget git gh ssh scp"
    " cat sed awk grep jq yq envsubst echo printf tee base64 openssl tar unzip mkdir cd pushd popd ls cp mv rm ln chmod"
    " chown touch head tail find xargs export unset source set eval alias read sleep watch timeout sudo env bash sh"
    " python python3 pip pip3 uv conda make go npm yarn torchrun apt apt-get yum dnf brew systemctl vi vim nano kill"
)
_KNOWN_START = re.compile(
    rf"(?:{'|'.join(_PROGRAMS.split())})(?: [^ =(:]|  ?\\?$|  -|[<>]|$)|[A-Za-z_]\w*=|\.{{1,2}}/[\w.-]"
    r"|(?:if|while|until) .*(?:\bthen|\bdo|\]|\\)$|for \w+ in |case .* in$|(?:function )?[\w-]+ ?\(\) ?\{"
    r"|Kubectl (?:apply|create|get|describe|logs|delete|wait) "
)
_TABLE_HEADER = re.compile(r"[A-Z][A-Z0-9_()/%.-]+(?: [A-Z()]+)*(?:\s+[A-Z][A-Z0-9_()/%.-]*)+\s*$")
_KUBECTL_RESULT = re.compile(
    r"""[\w.-]+(?:/\S+| "\S+") (?:created|configured|unchanged|deleted|patched|labell?ed|annotated|scaled|exposed"""
    r"|edited|replaced|restarted|condition met|serverside-applied|(?:un)?cordoned|tainted|successfully|image updated)\b"
)
# No command starts like a key, a sentence, a time stamp, a table's border or a piece of JSON.
_PRINTED_START = re.compile(
    r"""["']?[\w./ -]{1,60}["']?:(?:\s|$)|[A-Z][\w.'-]*(?:[\s,:!(\[]|$)|\d[\d.:/TZ,%-]*(?![\w.-])"""
    r"|\[(?!\[? )|\.{2,}(?!/)|[\w.:]+(?:\((?!\))|\{\w+=)|[a-z_]+ = "
    r"""|[-+=*|>})\]@%^,?]|\{\s*(?:"|$)|[^\x00-\x7f]|\w+://|\(\w[^()]*\)(?: \w|$)|(?:time|level|ts)=\S+ \w+=|<\W"""
)
_COLUMNS = re.compile(r"\S+(?: {2,}|\t)[^\s#\\|&>-]")
_SPEAKS_OF_OUTPUT = re.compile(r"\b(?:outputs?|responses?|results?|returns?|prints?)\b|\u8f93\u51fa|\u7ed3\u679c", re.I)
_PREDICTS = re.compile(
    r"\b(?:(?:should|will|ll) (?:then |now |also )?(?:see|get|show|look)|similar to|looks? (?:\w+ )?like|expected)\b",
    re.I,
)
_INSTRUCTS = re.compile(r"\b(?:run|execute|use|using|check|view|get|verify|inspect|fetch|retrieve|save|to see)\b", re.I)
_SENTENCE_END = re.compile(r"\n|\.(?!\w)")


def is_known_command(row: str) -> bool:
    """Whether the line starts with a common program, an assignment or a construct of the shell."""
    row = row.strip()
    return bool(_KNOWN_START.match(row.lstrip("( "))) and not re.match(r"(?:time|level|ts)=\S+ \w+=", row)


def is_kubectl_output(row: str) -> bool:
    """Whether the line is the header of a table, or kubectl's report of a change."""
    return bool(_TABLE_HEADER.match(row.strip()) or _KUBECTL_RESULT.match(row.strip()))


def is_printed(row: str) -> bool:
    """Whether the line has the form of output. An unknown program, which may be a misspelt one, has not."""
    row = row.strip()
    if is_known_command(row):
        return False
    return bool(_PRINTED_START.match(row) or _COLUMNS.match(row) or _KUBECTL_RESULT.match(row))


def introduces_output(lead_in: str) -> bool:
    """Whether the prose before a block ends by saying that output follows."""
    sentence = _SENTENCE_END.split(lead_in.rstrip(" .:*_\n\uff1a")[-200:])[-1]
    return bool(_PREDICTS.search(sentence) or (_SPEAKS_OF_OUTPUT.search(sentence) and not _INSTRUCTS.search(sentence)))


def is_log_line(row: str) -> bool:
    """Whether a line that follows `kubectl logs` is plain words, and so no command with a misspelt program."""
    is_slip = get_close_matches(row.split()[0][:20], ("kubectl", "helm", "python", "curl"), cutoff=0.7)
    return not (is_slip or is_known_command(row) or re.search(r" --?[a-z]|[|$]", row))
