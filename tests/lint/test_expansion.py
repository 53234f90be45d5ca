"""Variables that the shell expands too early or not at all, and things that a page makes under another name."""

import pytest

from guides.docs_tree import bash, config_map, heredoc, pod


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (bash("TAG=v1« ¦\n»docker pull a:$TAG"), "before this command sets it"),
        (bash("export ZONE=a\ngcloud config set zone «'$ZONE'¦$ZONE»"), "between single quotes"),
        (
            bash("export NAME=a") + heredoc(config_map("$NAME"), "kubectl apply -f - <<«'EOF'¦EOF»"),
            "keep `NAME` from being expanded",
        ),
        (heredoc(pod(script="for STEP in 1 2; do echo «¦\\»$STEP; done")), "before the container sees it"),
        (bash("A=1\nB=2\n«¦C=3\n»./train $A $B $C"), "nothing sets or mentions `C`"),
    ],
)
def test_variables(docs, page, message):
    docs.assert_reports(page, f"warning shell-state {message}")


def test_kubectl_does_not_fill_in_a_file(docs):
    docs.write("docs/settings.yaml", config_map("$NAME"))
    found = docs.lint(bash("export NAME=a\nkubectl apply -f settings.yaml"))
    assert [each.message for each in found] == [
        "kubectl does not expand `NAME` in `settings.yaml`; pipe it through `envsubst`"
    ]
    assert docs.lint(bash("export NAME=a\nenvsubst < settings.yaml | kubectl apply -f -")) == []


@pytest.mark.parametrize(
    ("script", "thing"),
    [
        ("docker build -t acme/trainer .\ndocker push acme/«training¦trainer»", "image"),
        ("kind create cluster --name gpu\nkind delete cluster --name «demo¦gpu»", "kind cluster"),
        ("eksctl create cluster --name gpu\neksctl delete cluster --name «demo¦gpu»", "cluster"),
        ("conda create -n tune python\nconda activate «train¦tune»", "Conda environment"),
        ("python -m venv .venv\nsource «env¦.venv»/bin/activate", "virtual environment"),
        ("wget https://r.example/tool-1.2.tgz\ntar xf tool-«1.1¦1.2».tgz", "file"),
    ],
)
def test_a_thing_used_under_another_name(docs, script, thing):
    docs.assert_reports(bash(script), f"warning undefined-name no step makes the {thing} `")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("helm install a \\\n  --wait«¦ \\»\n  oci://r.example/a", "warning shell-syntax starts a new command"),
        ("kubectl get pods« \\¦»\nkubectl get jobs", "error shell-syntax one more argument"),
        ("export «DATA-DIR¦DATA_DIR»=/data", "error shell-syntax only letters, digits"),
        ("«sudo echo 1 >¦echo 1 | sudo tee» /etc/flag", "warning shell-syntax pipe to `sudo tee`"),
    ],
)
def test_lines_that_the_shell_reads_another_way(docs, script, expected):
    docs.assert_reports(bash(script), expected)
