"""Python that parses, and is not what its author meant."""

import pytest

from guides.docs_tree import bash, fence

PREDICTOR = "class Predictor:\n    def __init__(self):\n        self.model = 1\n\n"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (PREDICTOR + "    def predict(self):\n        return «¦self.»model", "did you mean `self.model`"),
        (PREDICTOR + "    def predict(self):\n        return self.«modle¦model»", "sets no `self.modle`"),
        (PREDICTOR + "    def «__init__¦predict»(self):\n        return 1", "defines `__init__` twice"),
        ("def metrics(is_train):\n    return 1 if «¦is_»train else 2", "did you mean `is_train`"),
        ("from trl import SFTConfig\nSFTConfig()\n«STF¦SFT»Config()", "did you mean `SFTConfig`"),
        ('loss = 1\nprint(«¦f»"loss: {loss}")', "no `f` before its quote"),
        ('image = {«{"url": 1}¦"url": 1»}', "make a set"),
        ('settings = {"rate": 1, "«rate¦steps»": 2}', "`rate` stands twice"),
        ('class Flow:\n    pass\n\nif __name__ == "__main__":\n    Flow«¦()»', "does not call it"),
    ],
)
def test_slips(docs, code, message):
    docs.assert_reports(fence("python", code), f"warning python-name {message}")


@pytest.fixture
def package(docs):
    docs.write("pyproject.toml", '[project]\nname = "tuner"\n[project.optional-dependencies]\ngpu = []\n')
    docs.write("tuner/__init__.py", "")
    docs.write("tuner/functional.py", "def cutmix_batch():\n    pass\n")
    docs.write("tuner/settings.py", "cutmix = param_persistence_threshold = image_async_gateway = 1\n")
    return docs


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (fence("python", "from tuner import functional as tf\ntf.cutmix«¦_batch»()"), "python-name has no `cutmix`"),
        (bash("pip install 'tuner[«cuda¦gpu»]'"), "unknown-term has no extra `cuda`"),
        (fence("json", '{"param_«persitance¦persistence»_threshold": 1}'), "unknown-term did you mean `param_pers"),
        (fence("", "«image_¦»image_async_gateway: a"), "unknown-term did you mean `image_async_gateway`"),
    ],
)
def test_against_the_own_package(package, page, expected):
    package.assert_reports(page, f"warning {expected}")


def test_another_word_makes_another_setting(package):
    assert package.lint(fence("json", '{"param_eviction_threshold": 1}')) == []


def test_a_name_that_only_a_later_fence_imports(docs):
    page = fence("python", "import os«¦, json»\njson.dumps(os.sep)") + fence("python", "import json")
    docs.assert_reports(page, "warning python-name imported only further down")


def test_a_well_known_class_in_other_capitals(docs):
    page = fence("python", "import pandas as pd\npd.Data«f¦F»rame()")
    docs.assert_reports(page, "warning misspelling did you mean `DataFrame`")


def test_an_expression_too_deep_to_follow_is_left_alone(docs):
    assert docs.lint(fence("python", "import os\nprint(os" + ".path" * 400 + "({1}))")) == []
