import random

from app.console.assets import bundle
from app.text.numbers import parse_number
from tests.support.server import Server

CASES = {
    "10,5": 10.5,
    " 10.5 ": 10.5,
    "１０，５": 10.5,
    "−0,25": -0.25,
    "0,125": 0.125,
    "1.234": 1.234,
    "1,234": None,
    "1,234.5": 1234.5,
    "1.234,5": 1234.5,
    "1\u00a0234,5": 1234.5,
    "1'234": 1234,
    "1,5e-3": 0.0015,
    "10,": None,
    "1,2,3": None,
    "0x10": None,
    "1e999": None,
    "Infinity": None,
    "5²": None,
    "": None,
}


def test_a_typed_number_is_read_as_a_files_would_be(store, tmp_path, visit):
    choose = random.Random(0).choices
    pieces = [*"0127.,,. '-+e５，", "000", "234", "\u202f"]
    texts = [*CASES, *("".join(choose(pieces, k=1 + n % 7)) for n in range(20_000))]
    (module,) = (address for address in bundle().files if address.endswith("/numbers.js"))
    script = "async ([module, texts]) => texts.map((await import(module)).parseNumber)"
    with Server(tmp_path, store) as server:
        typed = visit(server).page.evaluate(script, [module, texts])
    assert typed[: len(CASES)] == list(CASES.values())
    assert typed == list(map(parse_number, texts))
