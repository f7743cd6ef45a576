import json
import re
import shutil
import subprocess

import pytest

from app.console.assets import bundle
from app.models import checks
from app.text.translation import catalogue, translate_sentences
from tests.console.sentences import ROOT, service_sentences
from tests.console.wording import SCRIPTS, STATIC, phrases
from tests.support.fixtures import need

FIELD = r"\{\w+\}"
CHINESE = "[\u4e00-\u9fff：]"


def served(name):
    (found,) = (each for at, each in bundle().files.items() if at.endswith(f"zh/{name}.json"))
    return dict(json.loads(found.content))


def test_every_phrase_has_its_chinese_and_none_is_left_over():
    assert len(phrases()) > 300
    assert set(served("console")) == set(phrases())


def test_every_sentence_of_the_service_has_its_chinese_and_none_is_left_over():
    translated = json.loads((ROOT / "app/text/locales/zh/sentences.json").read_bytes())
    assert len(translated) > 800
    assert set(translated) == set(service_sentences())


def test_every_check_has_its_chinese():
    terms = (STATIC / "terms.js").read_text("utf-8")
    names = [value for name, value in vars(checks).items() if name.isupper()]
    assert [name for name in names if f"  {name}: t(" not in terms] == []


@pytest.mark.parametrize("name", ["console", "service"])
def test_a_translation_is_chinese_and_keeps_its_fields(name):
    for english, translation in served(name).items():
        assert re.search(CHINESE, translation), english
        assert sorted(re.findall(FIELD, english)) == sorted(re.findall(FIELD, translation))


def filled(template):
    return re.sub(FIELD, lambda field: f"'x. {field[0][1:-1]}'", template)


def test_each_sentence_finds_its_own_template():
    said = {each: translate_sentences(filled(each), "zh") for each in service_sentences()}
    assert {each: said[each] for each in said if said[each] != filled(catalogue("zh")[each])} == {}


NESTED = {
    "'day 1.csv': Row 3, column 'fat' is empty. Check it.": (
        "'day 1.csv'：第 3 行第 'fat' 列 为空。 请核对。"
    ),
    "Spectrum 1 ('A'): oil version 2 has no target 'The file is empty.'. Untranslated words.": (
        "光谱 1（'A'）：oil 版本 2 没有指标 'The file is empty.'。 Untranslated words."
    ),
}


def test_sentences_within_others_are_translated_and_users_text_is_not():
    for english, chinese in NESTED.items():
        assert translate_sentences(english, "zh") == chinese


def test_the_browser_translates_as_the_service_does():
    texts = [*map(filled, service_sentences()), *NESTED]
    script = (STATIC / "sentences.js").read_text("utf-8") + (
        f"const said = translator({json.dumps(list(catalogue('zh').items()))});"
        f"console.log(JSON.stringify({json.dumps(texts)}.map(said)));"
    )
    node = [need(shutil.which("node"), "node"), "--input-type=module"]
    printed = subprocess.run(node, input=script.encode(), capture_output=True, check=True).stdout
    assert json.loads(printed) == [translate_sentences(text, "zh") for text in texts]


def test_no_script_parses_markup():
    sinks = r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\("
    assert [path.name for path in SCRIPTS if re.search(sinks, path.read_text("utf-8"))] == []
