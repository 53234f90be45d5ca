"""Paths in any code that nearly lead into the repository."""

import pytest

from guides.docs_tree import bash, fence, pod

FILES = ("src/open_tuner/sft.py", "recipes/Chat/single_gpu/run.sh", "recipes/Chat/ui/Dockerfile", "tools/make_image.sh")


@pytest.fixture
def repository(docs):
    for name in FILES:
        docs.write(name, "")
    return docs


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (bash("uv venv opentuner\naccelerate launch src/«opentuner¦open_tuner»/sft.py"), "`src/open_tuner/sft.py`"),
        (bash("qsub ~/handbook/recipes/Chat/«¦single_gpu/»run.sh"), "did you mean `recipes/Chat/single_gpu/run.sh`"),
        (bash("cd «handbooks¦handbook»/recipes"), "did you mean `recipes`"),
        (bash("bash «¦tools/»make_image.sh"), "is in `tools`, and this page never leads there"),
        (fence("yaml", pod(script="python /app/src/open_tuner/«stf¦sft».py")), "`/app/src/open_tuner/stf.py`"),
        (fence("python", 'run("src/open_tuner/«dpo¦sft».py")'), "`src/open_tuner/dpo.py`"),
    ],
)
def test_a_path_that_partly_fits(repository, page, message):
    repository.assert_reports(page, f"warning missing-file {message}")


@pytest.mark.parametrize(
    "page",
    [
        bash("git clone https://r.example/o/other\nsbatch other/src/open_tuner/dpo.py"),
        bash("trainctl export --output src/open_tuner/new.yaml"),
        bash("trainctl run /etc/src/open_tuner/a.yaml"),
        bash("trainctl run src/open_tuner/your_script.py"),
        bash("helm repo add recipes https://r.example\nhelm install a recipes/chat"),
        "Save this as `src/open_tuner/dpo.py`.\n\n" + bash("trainctl run src/open_tuner/dpo.py"),
        "Go to the `tools` folder.\n\n" + bash("bash make_image.sh"),
    ],
)
def test_a_path_that_the_reader_may_have(repository, page):
    assert repository.lint(page) == []
