"""Slips of the hand in everyday commands, YAML and Python."""

import pytest

from guides.docs_tree import bash, definition, fence, heredoc, pod

CLONE = "git clone https://github.com/other/tool.git\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("wget «-o¦-O» data.zip https://data.example/a", "names its log"),
        ("curl «-iL¦-L» -o data.zip https://data.example/a", "writes the headers"),
        ("curl «-O¦-LO» https://github.com/other/tool/releases/download/v1/tool.tgz", "without `-L`"),
        ("wget https://raw.githubusercontent.com/other/tool/refs/«heads¦tags»/v1.2.3/a.txt", "is a tag"),
        ("git clone --recursive« ¦ https://github.com/other/tool»", "needs a repository"),
        ("git clone git@github.com«/¦:»other/tool.git", "after its host"),
        ("pip install «-e -v¦-v -e» .", "other flags first"),
        ('pip install -e "«¦.»[dev]"', "extras need"),
        ("pip install «¦-r »/srv/requirements.txt", "needs `-r`"),
        ("uv run «¦bash »/srv/train.sh", "before a shell script"),
        ("«python3¦bash» /srv/train.sh", "cannot run a shell script"),
        ("«bash¦python» /srv/train.py", "cannot run a Python script"),
        ("«expose¦export» MODEL=a", "is set with `export`"),
        ("echo YQ== | base64 «-D¦-d»", "only macOS"),
        ("brew «cask install¦install --cask» docker", "was removed"),
        ("tar -czf model.«zip¦tgz» /srv/model", "no ZIP archive"),
        ("ssh -i ~/.ssh/id_rsa«.pub¦» node", "private key"),
        ("docker run --name «acme/tool tool¦tool acme/tool»", "cannot hold a `/`"),
        ("kubectl set env deployment/a ONE=1«,¦» TWO=2", "each comma"),
        ("«tool serve ¦»tool serve model", "stands twice"),
        ("«¦#»!/bin/bash\necho hi", "starts with `#!`"),
    ],
)
def test_a_slip_in_a_command(docs, command, message):
    docs.assert_reports(bash(command), f"warning command-usage {message}")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (bash(CLONE + "«¦cd tool && »pip install -e ."), "warning missing-file `cd tool` first"),
        (bash("kubectl «deploy¦apply» -f /srv/job.yaml"), "error command-usage did you mean `apply`?"),
        (bash("export «CUDA_VISIBLE_DEVICE¦CUDA_VISIBLE_DEVICES»=0"), "warning misspelling programs ignore"),
        (
            bash("cat > a.sh <<«EOF¦'EOF'»\n#!/bin/sh\nfolder=/tmp\nls $folder\nEOF"),
            "warning shell-state empties `$folder`",
        ),
        (bash("FROM ubuntu\nRUN apt-get update«¦ \\»\n  && apt-get clean"), "warning shell-syntax no instruction"),
        (fence("python", "import os\nos.«mkdirs¦makedirs»('a')"), "warning python-name `os` has no `mkdirs`"),
        (
            fence("yaml", "apiVersion: db.example«¦/v1»\nkind: Database\nmetadata: {name: a}\nspec: {}"),
            "warning unknown-kind is no API version",
        ),
        (fence("toml", '[tool]\nhome = "$HOME/a«¦"»'), "warning toml-parse is not TOML"),
        (fence("yaml", "cache:\n  enabled: «ture¦true»"), "warning misspelling did you mean `true`?"),
        (fence("yaml", "endpoints:\n- port: web\n«-¦ » interval: 1s"), "warning missing-field dash before `interval`"),
        (
            fence("yaml", "apiVersion: cert-manager.io/«v1alpha2¦v1»\nkind: Issuer\nmetadata: {name: a}\nspec: {}"),
            "warning other-release today's releases have no Issuer",
        ),
    ],
)
def test_other_slips(docs, page, expected):
    docs.assert_reports(page, expected)


def test_two_open_quotes_join_two_commands(docs):
    page = bash('«kubectl get ns --context "one\nkubectl get ns --context "two¦kubectl get ns --context "one"»')
    docs.assert_reports(page, "warning shell-syntax only closed on the next line")


def test_a_flag_that_other_pages_spell_another_way(docs):
    for name in ("one", "two"):
        docs.write(f"docs/{name}.md", bash("backend --endpoint-slice-name a"))
    docs.assert_reports(bash("backend --«endpointslice¦endpoint-slice»-name a"), "warning unknown-term no other page")


def test_a_script_of_the_other_language(docs):
    docs.write("scripts/train.sh", "")
    docs.assert_reports(bash("./scripts/train.«py¦sh»"), "error missing-file did you mean `scripts/train.sh`?")


def test_files_are_checked_again_after_a_clone_of_this_repository(docs):
    docs.write("deploy/job.yaml", pod())
    steps = CLONE + "git clone https://github.com/acme/handbook\ncd handbook\nkubectl apply -f deploy/«jobs¦job».yaml"
    docs.assert_reports(bash(steps), "error undefined-name jobs.yaml")


def test_a_definition_that_has_lost_its_properties_refuses_nothing(docs):
    schema = "{type: object, properties: {spec: {type: object, size: {type: string}}}}"
    docs.write("crds/database.yaml", definition("db.example", "Database", schema))
    page = "apiVersion: db.example/v1\nkind: Database\nmetadata: {name: a}\n«spce¦spec»: {size: large}"
    docs.assert_reports(fence("yaml", page), "error unknown-field spce")


def test_a_controller_may_copy_a_secret_to_another_namespace(docs):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: one}\n"
    copier = "apiVersion: copy.example/v1\nkind: Propagation\nmetadata: {name: a}\n"
    page = heredoc(f"{secret}---\n{copier}") + bash("kubectl get secret login -n «two¦one»")
    docs.assert_reports(page, "warning undefined-name is looked for in `two`")


def test_a_script_may_hand_a_group_of_its_flags_to_a_library(docs):
    script = "p = ArgumentParser()\ngroup = p.add_argument_group('a')\n"
    docs.write("tools/plain.py", script)
    docs.write("tools/open.py", script + "Server.add_cli_args(group)\n")
    docs.assert_reports(bash("python tools/«plain¦open».py --model a"), "error command-usage has no flag `--model`")
