import ast
import json
import re

import pytest

from app.console.assets import FOLDER, bundle
from app.models import checks
from app.models.sentences import SENTENCES
from tests.console.wording import SCRIPTS, STATIC, phrases

FIELD = r"\{\w+\}"


def chinese(name):
    (served,) = (each for at, each in bundle().files.items() if at.endswith(f"zh/{name}.json"))
    return json.loads(served.content)


def test_every_phrase_has_its_chinese_and_none_is_left_over():
    assert len(phrases()) > 300
    assert set(chinese("console")) == set(phrases())


def test_every_reason_and_check_has_its_chinese():
    assert set(SENTENCES.values()) <= set(chinese("service"))
    terms = (STATIC / "terms.js").read_text("utf-8")
    names = [value for name, value in vars(checks).items() if name.isupper()]
    assert [name for name in names if f"  {name}: t(" not in terms] == []


@pytest.mark.parametrize("name", ["console", "service"])
def test_a_translation_is_chinese_and_keeps_its_fields(name):
    for english, translation in chinese(name).items():
        assert re.search("[\u4e00-\u9fff]", translation), english
        assert sorted(re.findall(FIELD, english)) == sorted(re.findall(FIELD, translation))


def test_each_translated_sentence_is_still_one_that_the_service_says():
    sources = [*FOLDER.parent.rglob("*.py"), FOLDER.parents[1] / "training/evaluation/fitness.py"]
    said = "\n".join(
        node.value
        for path in sources
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    for template in chinese("service"):
        for words in re.split(FIELD + "|[:.()]|Many scans|samples(?= have)", template):
            assert words.strip() in said, f"{template!r} has changed: update zh/service.json"


def test_no_script_parses_markup():
    sinks = r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\("
    assert [path.name for path in SCRIPTS if re.search(sinks, path.read_text("utf-8"))] == []
