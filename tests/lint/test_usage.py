"""Commands that the real programs refuse, and files that are nowhere."""

import re

import pytest

from guides.docs_tree import config_map, fence, heredoc


def run(command):
    return fence("bash", command)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("kubectl aply -f https://a.example/b.yaml", "did you mean `apply`"),
        ("kubectl -n kata | grep deploy", "no verb"),
        ("kubectl pods -A", "kubectl get pods"),
        ("kubectl rollout restrat deploy/a", "`restart`"),
        ("kubectl create secret token --from-literal=a=b", "`generic`"),
        ("kubectl logs job/a --no-such-flag", "no flag `--no-such-flag`"),
        ("kubectl logs -A -l app=a", "no flag `-A`"),
        ("kubectl get pods -namespace a", "two dashes"),
        ("kubectl get pods --namspace a", "`--namespace`"),
        ("kubectl version --short", "removed"),
        ("kubectl run a --image=b --limits=cpu=1", "removed"),
        ("kubectl apply https://a.example/b.yaml", "put `-f`"),
        ("kubectl create https://a.example/b.yaml", "put `-f`"),
        ("kubectl get -n a", "resource type"),
        ("kubectl get deploymnet a", "`deployment`"),
        ("kubectl get pods -o yml", "`yaml`"),
        ("kubectl logs job train", "`job/train`"),
        ("kubectl get job job/train", "twice"),
        ("kubectl exec -it a bash", "needs `--`"),
        ("kubectl wait job/a", "`--for`"),
        ("""kubectl patch job a -p '[{"op": "remove", "path": "/spec"}]'""", "--type=json"),
        ("helm install --name a repo/b", "no flag `--name`"),
        ("helm install repo/b", "a release name"),
        ("helm init", "removed"),
        ("helm repo updaet", "`update`"),
    ],
)
def test_refused(docs, command, said):
    found = docs.one(run(command), command)
    assert (found.rule, found.severity) == ("command-usage", "error")
    assert said in found.message


@pytest.mark.parametrize(
    "command",
    [
        "kubectl -n a get pods -owide -w --show-labels",
        "kubectl --context=a -nb exec -it c -c d -- ls --color -Z",
        "kubectl create --namespace a cm b --from-literal c=d --dry-run=client -o=yaml",
        "kubectl logs -f -p a main",
        "kubectl annotate job a b=c --record",
        "kubectl label node a gpu-",
        "kubectl kueue list workloads --active",
        "kubectl ktop",
        "kubectl get podsets,rayservices -A",
        "kubectl <verb> [flags]",
        "kubectl --help",
        "helm upgrade -i a oci://r.example/b --wait --set c={d e} --atomic",
        "helm ls -aq",
        "helm dep up",
        "helm install -g repo/b",
        "helm install $NAME_AND_CHART",
        "helm diff upgrade a b --detailed-exitcode",
        "curl -s https://a.example/i.sh | bash -s -- -r",
        """curl a -d '{"n": 1, "stop": [...]}'""",
        'pip install "a[b]" "c>=1"',
    ],
)
def test_accepted(docs, command):
    assert docs.lint(run(command)) == []


@pytest.mark.parametrize(
    ("commands", "needle", "rule"),
    [
        ("""curl a -d '{\n  "a": 1\n  "b": 2\n}'""", '"b"', "json-parse"),
        ("curl -s https://a.example/i.sh | bash -r", "bash -r", "shell-syntax"),
        ("pip install torch>=2.1", "pip", "shell-syntax"),
        ("git clone https://github.com/a/tuner.git\ncd trainer", "cd", "missing-file"),
        ("helm repo add acme https://a.example\nhelm install a acme-charts/b", "install", "undefined-name"),
    ],
)
def test_other_programs(docs, commands, needle, rule):
    found = docs.one(run(commands), needle)
    assert (found.rule, found.severity) == (rule, "error")


@pytest.fixture
def repository(docs):
    docs.write("hack/tools/setup.sh", "")
    docs.write(".gitignore", "/rendered-site/\n")
    docs.write("Makefile", "APPS := web api\n$(APPS):\ndeploy: build\nimage-%:\n")
    docs.write("charts/tuner/Chart.yaml", "name: tuner\ndependencies: [{name: redis}]\n")
    docs.write("charts/tuner/values.yaml", "controller:\n  batch: {enable: false}\n  env: {A: b}\nlabels: {}\n")
    docs.write("charts/tuner/templates/a.yaml", "{{ toYaml .Values.controller.env }} {{ .Values.hidden.flag }}")
    return docs


@pytest.mark.parametrize(
    ("command", "rule", "said"),
    [
        ("./hack/setup.sh", "missing-file", "`hack/tools/setup.sh`"),
        ("git clone https://github.com/acme/handbook; cd handbook; bash hack/tools/gone.sh", "missing-file", "gone.sh"),
        ("kubectl apply -k hack/overlay", "missing-file", "hack/overlay"),
        ("helm install a ./charts/tunr", "missing-file", "`charts/tuner`"),
        ("make deploy-local", "missing-file", "target `deploy-local`"),
        ("helm install a ./charts/tuner --set batch.enable=true", "helm-value", "`controller.batch.enable`"),
        ("helm install a handbook/tuner --set labels.a=b,controller.batch.enabled=1", "helm-value", "batch.enable`"),
    ],
)
def test_not_in_the_repository(repository, command, rule, said):
    found = repository.one(run(command), command, "README.md")
    assert (found.rule, found.severity) == (rule, "error")
    assert said in found.message


@pytest.mark.parametrize(
    "text",
    [
        run("./hack/tools/setup.sh; cd hack; bash tools/setup.sh"),
        run("git clone https://github.com/other/tool\n./hack/install.sh\nmake release"),
        run("curl -o hack/extra.sh https://a.example/b\nbash hack/extra.sh"),
        run("cat rendered-site/a/index.html; bash path/to/script.sh; ./bin/tool"),
        "Create `hack/mine.sh`.\n" + run("bash hack/mine.sh"),
        run("make -j 4 web image-arm TAG=a"),
        run("helm install a ./charts/tuner --set controller.env.B=c,hidden.flag=d,redis.port=1,global.a=b"),
    ],
)
def test_in_the_repository_or_made_by_the_reader(repository, text):
    assert repository.lint(text, "README.md") == []


def test_a_published_release_of_the_chart_may_have_other_keys(repository):
    found = repository.one(run("helm install a handbook/tuner --version 0.1 --set old=1"), "helm")
    assert (found.rule, found.severity) == ("helm-value", "warning")


def test_a_page_that_spells_out_its_manifests_needs_no_other_files(docs):
    text = heredoc(config_map()) + run("kubectl apply -f examples/train.yaml")
    assert docs.one(text, "train.yaml").severity == "error"
    assert docs.lint(f"Run this in a clone of the operator.\n{text}") == []


INSTALL = "helm install demo oci://r.example/b -n lab\n"
FORWARD = "kubectl port-forward svc/a 8080:80 &\n"


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("kubectl app -f https://a.example/b.yaml", "kubectl apply -f https://a.example/b.yaml"),
        ("helm update a b/c", "helm upgrade a b/c"),
        (f"{INSTALL}helm uninstall demo", f"{INSTALL}helm uninstall demo -n lab"),
        (f"{INSTALL}helm uninstall other -n lab", f"{INSTALL}helm uninstall demo -n lab"),
        (f"{FORWARD}curl localhost:8000/v1", f"{FORWARD}curl localhost:8080/v1"),
        ("IMAGE=a\ndocker pull $(IMAGE)", "IMAGE=a\ndocker pull ${IMAGE}"),
        ("export SERVER=a\necho $SERVER $SERVEr", "export SERVER=a\necho $SERVER $SERVER"),
        ("python tools/bench.py --input_len 2", "python tools/bench.py --input-len 2 --inp 3"),
        (
            "helm repo add own https://acme.github.io/handbook\nhelm install a own/handbook",
            "helm repo add own https://acme.github.io/handbook\nhelm install a own/tuner",
        ),
    ],
)
def test_the_last_line_is_wrong_until_it_is_corrected(repository, wrong, right):
    repository.write("tools/bench.py", "p = argparse.ArgumentParser()\np.add_argument('--input-len')\n")
    assert repository.one(run(wrong), wrong.splitlines()[-1]).severity == "error"
    assert repository.lint(run(right)) == []


def test_an_import_from_the_repositorys_own_package(docs):
    docs.write("sdk/acme/data/__init__.py", "class HubDataset: ...\n")
    docs.write("sdk/acme/data/readers.py", "")
    assert docs.lint(fence("python", "from acme.data import HubDataset as D, readers")) == []
    found = docs.one(fence("python", "from acme.data import (\n    HfDataset,\n)"), "HfDataset")
    assert (found.rule, found.severity) == ("python-name", "error")


SDK = """
@dataclass
class Storage:
    bucket_name: str

class Registry:
    def __init__(self, server_address, *, port=443): ...
    def register(self, name): ...
    def log(self, **anything): ...
"""


@pytest.mark.parametrize(
    ("call", "wrong"),
    [("Storage(bucket_name='a')", "bucket"), ("Registry(server_address='a')", "address"), ("r.register(name=1)", "id")],
)
def test_keywords_of_the_repositorys_own_package(docs, call, wrong):
    docs.write("sdk/acme/__init__.py", "from .client import Registry, Storage\n")
    docs.write("sdk/acme/client.py", SDK)
    start = fence("python", "from acme import Registry, Storage\nr = Registry('a', port=1)\nr.log(loss=1)")
    assert docs.lint(start + fence("python", call)) == []
    found = docs.one(start + fence("python", re.sub(r"\w+=", f"{wrong}=", call)), f"{wrong}=")
    assert (found.rule, found.severity) == ("python-name", "error")


def test_the_plural_of_a_custom_kind(docs):
    sandbox = "apiVersion: a.example/v1\nkind: Sandbox\nmetadata: {name: a}\nspec: {b: c}\n"
    assert docs.lint(heredoc(sandbox) + run("kubectl get sandboxes")) == []


def test_make_targets_may_be_computed_from_files(repository):
    repository.write("Makefile", "tools = $(shell ls hack/tools)\n$(tools):\nall:\n")
    assert repository.lint(run("make setup"), "README.md") == []
    assert repository.one(run("make teardown"), "make", "README.md").rule == "missing-file"
