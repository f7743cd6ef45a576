"""How each kind of result is worded, without training a model for each."""

from app.console.assets import bundle
from tests.support.server import Server

DRAW = """async ([base, results]) => {
  const { verdictBanner } = await import(`${base}/results/verdict.js`);
  const { resultSummary } = await import(`${base}/results/predictions.js`);
  return results.map((result) => {
    const banner = verdictBanner(result, { trained_on: "measured" });
    const word = banner.querySelector(".word").textContent;
    return [word, banner.classList[1], resultSummary(result).textContent];
  });
}"""


def result(prediction=None, **fields):
    return {"status": "ok", "reasons": [], "predictions": prediction and {"x": prediction}} | fields


def value(number, low, high, **fields):
    return {"kind": "value", "value": number, "unit": "%", "interval": [low, high], **fields}


def identity(*matches, claimed=None):
    return {"kind": "identity", "matches": matches, "claimed": claimed}


def cube(finding, verdict):
    return result(fractions={}, adulteration={"finding": finding, "summary": ""}, verdict=verdict)


VOID = {"at": "2027-01-02T08:00:00Z", "by": "lab", "reason": "Wrong cup"}
CASES = [
    (result(value(5, 5, 5), verdict="pass"), ["Pass", "good", "x 5 %"]),
    (result(value(5, 4, 6), verdict="pass", void=VOID), ["Void", "plain", "x 5.0 ± 1.0 %"]),
    (result(value(5, 4, 6), stream="belt"), ["Measured", "info", "x 5.0 ± 1.0 %"]),
    (
        result(value(0, 0, 0.4, below_detection_limit=True)),
        ["Measured", "info", "x Below the detection limit"],
    ),
    (result(identity("A")), ["Identified", "info", "x A"]),
    (result(identity("A", "B")), ["Several matches", "doubt", "x A / B"]),
    (result(identity("A", "B", claimed="A"), verdict="review"), ["Review", "doubt", "x A / B"]),
    (cube("adulterated", "fail"), ["Fail", "bad", "Adulterated"]),
    (cube("not_detected", "review"), ["Review", "doubt", "No adulterant detected"]),
]


def test_only_a_pass_that_stands_is_green(trained_store, tmp_path, visit):
    (main,) = (address for address in bundle().files if address.endswith("/main.js"))
    results, expected = map(list, zip(*CASES, strict=True))
    with Server(tmp_path, trained_store) as server:
        assert visit(server).page.evaluate(DRAW, [main.rpartition("/")[0], results]) == expected
