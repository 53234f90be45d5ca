"""Commands of programs that have no table, Dockerfiles, and fences with no label."""

import pytest

from guides.docs_tree import RAW, bash, fence


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("docker «psuh¦push» acme/a", "did you mean `push`"),
        ("podman build «¦-t »acme/a .", "takes one folder"),
        ("git «chekout¦checkout» main", "did you mean `checkout`"),
        ("pip3 «¦install »torch", "there is no `pip torch`"),
        ("docker run --shm«_¦-»size=1g acme/a --own_flag", "write `--shm-size`"),
        ("az aks create --node«_¦-»count 2", "have no `_`"),
        ("python «¦-m pip »install -e .", "python -m pip install"),
        ("python -m venv «create ¦».venv", "has no verb"),
        ("curl -s https://r.example/get | «bash VERSION=1¦VERSION=1 bash»", "for a script's name"),
        ("aws «¦s3 »mb s3://models", "write `aws s3 mb`"),
        ("aws s3 cp «-r¦--recursive» a s3://models", "`--recursive`"),
        ("sysctl -w fs.file-max« = ¦=»1", "no spaces"),
        ("torchrun --«num_machines¦nnodes» 2 /train.py --num_machines 2", "has no flag `--num-machines`"),
        ("torchrun --standalone --«nproc-per-nodes¦nproc_per_node»=2 /train.py", "did you mean `--nproc-per-node`"),
        ("vllm serve a «--¦»--max-model-len 1", "more than two dashes"),
        ("accelerate launch «--¦/»train.py", "written as a flag"),
        ("archiver --model-name «¦tiny »--version 1", "seems to lack its value"),
        ("trainctl get runs«¦ »--output=json", "a space is missing"),
        ("cosign verify «ghcr.io/¦»ghcr.io/acme/a", "registry stands twice"),
        ("aws s3 ls s3://«s3://¦»models", "two schemes"),
        ("«nohub¦nohup» sleep 1", "did you mean `nohup`"),
    ],
)
def test_a_slip_in_a_command_gets_a_warning(docs, command, message):
    docs.assert_reports(bash(command), f"warning command-usage {message}")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("wget https://raw.githubusercontent.com/o/r/«blob/¦»main/a.txt", "error command-usage has no `/blob`"),
        ("helm repo add r https://«github.com/o/r¦o.github.io/r»", "error command-usage serves no index"),
        ("helm install «¦a »oci://r.example/a --version=${V}", "error command-usage a release name and a chart"),
        ("helm install a oci://r.example/a --set ips=«${A},${B}¦${A}»", "warning command-usage at each comma"),
        ("kubectl «get ¦»logs worker", "error command-usage write `kubectl logs`"),
        ("kubectl port-forward svc/a 80« ¦:»80", "warning command-usage write `80:80`"),
        ("«export ¦»LEVEL=debug trainctl --port 1", "error shell-syntax `export` runs no program"),
        ("wget -O /tmp/a.onnx«¦ \\»\nhttps://r.example/a.onnx", "warning shell-syntax starts a new command"),
        ("torchrun --nnodes=2«¦ \\»\n  train.py", "warning shell-syntax starts a new command"),
        (
            "helm install a oci://r.example/a --set «a.eks\\.b=1¦'a.eks\\.b=1'»",
            "error shell-syntax put the key in quotes",
        ),
        ("export ZONE=a\ngcloud sql --zone=«¦$»{ZONE}", "warning shell-state has no `$`"),
        ("trainctl show > run.json\ntrainctl load run.«log¦json»", "warning undefined-name the page makes `run.json`"),
        ("wget https://r.example/a.whl\ncd a\npip install «¦../»a.whl", "error shell-state before the `cd`"),
        ("docker pull acme/a:1.2\ndocker run acme/a:«1.1¦1.2»", "warning undefined-name `acme/a:1.2`"),
        ("export MY_ZONE=a\ngcloud sql --zone=«¦$»MY_ZONE", "warning shell-state has no `$`"),
        ("API_«PROTO¦PROTOCOL»=http\necho ${API_PROTOCOL:-https}", "warning shell-state never uses that"),
    ],
)
def test_other_slips(docs, script, expected):
    docs.assert_reports(bash(script), expected)


def test_a_working_branch_of_a_fork(docs):
    docs.write("setup.sh", "")
    fork = "https://raw.githubusercontent.com/fork/handbook/try-this"
    docs.assert_reports(bash(f"curl «{fork}¦{RAW}»/setup.sh"), "warning self-link seems to be a fork")


@pytest.mark.parametrize(
    "command",
    [
        "torchrun $FLAGS /train.py --anything",
        "torchrun --nproc 2 /train.py",
        "docker run -e MY_ZONE acme/a",
        "git sparse-checkout set a",
        "podman build -t acme/a",
        "trainctl --no-cache-dir --generate-name --fast",
    ],
)
def test_forms_that_the_programs_take(docs, command):
    assert docs.lint(bash(f"export MY_ZONE=a FLAGS='--nnodes 1 --node_rank 0'\n{command}")) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("«ROM¦FROM» python\nRUN true", "warning shell-syntax no instruction"),
        ("FROM a\nRUN apt-get update &&«¦ \\»\n  apt-get install b", "warning shell-syntax "),
        ("FROM a\nCOPY --from« ¦=»build /a /a", "warning command-usage after `=`"),
        ('FROM a\nRUN pip install \\\n  # pinned\n  "torch«¦"»', "warning shell-syntax never closed"),
    ],
)
def test_dockerfiles(docs, text, expected):
    docs.assert_reports(fence("dockerfile", text), expected)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (fence("", "trainctl start \\\n  --nodes 2«¦ \\»\n  --fast"), "warning shell-syntax starts a new command"),
        (fence("azurecli", "az aks create --node«_¦-»count 2"), "warning command-usage have no `_`"),
        (fence("", "import os\n«¦import json\n»json.dumps(os.sep)"), "warning python-name `json`"),
        (fence("{prompt} bash", "kubectl «gte¦get» pods"), "error command-usage did you mean `get`"),
    ],
)
def test_code_under_no_label_or_a_rare_one(docs, page, expected):
    docs.assert_reports(page, expected)


def test_output_is_not_taken_for_code(docs):
    assert docs.lint("The output is:\n\n" + fence("", "trainctl start \\\n  --nodes 2\n  --fast")) == []


def test_a_raw_url_with_no_branch(docs):
    docs.write("assets/setup.sh", "")
    url = RAW.replace("/main", "«¦/main»")
    docs.assert_reports(bash(f"curl {url}/assets/setup.sh"), "warning self-link no branch before the folder `assets`")


def test_an_installation_that_never_adds_its_helm_repository(docs):
    page = bash("«¦helm repo add pools https://r.example\n»helm install a pools/a")
    docs.assert_reports(page, "warning undefined-name no step adds the Helm repository", "docs/install.md")


def test_a_plural_in_an_aws_policy(docs):
    page = fence("json", '{"Statement": [{"Action": "s3:*", "Resource«s¦»": "*"}]}')
    docs.assert_reports(page, "warning unknown-field write `Resource`")
