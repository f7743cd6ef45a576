"""Claims and routing, on a simulated library whose axis is finer than the calibrations'."""

import json
from dataclasses import replace

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.history.records import get_record
from app.models.store import ModelStore
from app.prediction.replay import replay
from app.quality.material_routes import set_routing
from app.spectra.spectrum import Spectrum
from tests.api.test_open_inference import outputs, tensor
from tests.integrations.receiver import receiving
from tests.prediction.mill import ANN, Mill
from tests.support import calibrations
from tests.support.server import Server, eventually
from training.data.dataset import Target
from training.train import train

AXIS = np.linspace(1000, 1700, 141)
# The two oats are one material under two names, so the library cannot tell them apart.
KINDS = {"Flour": None, "barley": "barley", "oats": "oats", "rolled oats": "oats"}
KINDS |= {"bran": 1050, "husk": 1280, "malt": 1650}


def values(kind, moisture=12.0, seed=0):
    """`kind` is one of the calibrations', or the position of a further band."""
    if isinstance(kind, int):
        return values(None, moisture, seed) + 0.1 * calibrations.band(kind, 30, AXIS)
    return calibrations.scan(moisture, kind=kind, seed=seed, axis=AXIS)


def library(kinds):
    names, random = np.repeat(np.arange(len(kinds)), 30), np.random.default_rng(0)
    spectra = [values(list(kinds.values())[n], random.uniform(8, 16), random) for n in names]
    data = replace(
        calibrations.dataset("grain", count=len(names)),
        spectra=np.array(spectra),
        axis=AXIS,
        targets=(Target("material", names.astype(float), tuple(kinds)),),
    )
    return train(data, "identity").files


@pytest.fixture(scope="module")
def libraries():
    return {"intake": library(KINDS), "flour": library({"Flour": None})}


@pytest.fixture
def intake_store(store, libraries):
    for task, files in libraries.items():
        ModelStore(store).publish(task, files)
    return store


@pytest.fixture
def gate(intake_store, database):
    site = Mill(intake_store, database)

    def check(kind, claimed=None, task="intake", moisture=12.0, **fields):
        sent = np.full(len(AXIS), 0.4) if kind == "broken" else values(kind, moisture)
        return site.measure(task, Spectrum(sent, claimed=claimed, **fields))[0]

    site.check = check
    return site


def test_a_claim_passes_only_if_it_is_the_one_match(gate):
    for kind, claimed, matches, verdict in [
        (None, " FLOUR", ["Flour"], "pass"),
        ("barley", "flour", ["barley"], "fail"),
        ("rye", "barley", [], "fail"),
        ("oats", "oats", ["oats", "rolled oats"], "review"),
        ("barley", None, ["barley"], None),
    ]:
        result = gate.check(kind, claimed)
        found = result.predictions["material"]
        assert (result.status, sorted(found.matches), result.verdict) == ("ok", matches, verdict)
        assert sorted(name for name, far in found.nearest.items() if far <= 1) == matches
        assert gate.assess(result, task="intake").verdict == verdict
        assert replay(gate, result.id).same

    broken = gate.check("broken", "barley")
    assert (broken.status, broken.verdict) == ("rejected", "review")
    assert gate.assess(broken, task="intake").verdict == "review"
    assert [gate.check(kind, task="flour").verdict for kind in (None, "rye")] == ["pass", "fail"]
    with pytest.raises(InvalidInputError, match="Did you mean 'barley'"):
        gate.check("barley", "barly")


def test_a_sample_passes_only_if_every_scan_does_or_the_lab_says_so(gate):
    good, other = gate.check("barley", "barley"), gate.check("rye", "barley")
    unsure = gate.check("oats", "oats")
    assert gate.assess(good, good, task="intake").verdict == "pass"
    assert gate.assess(other, good, task="intake").verdict == "review"
    assert gate.assess(good, task="intake", material="rye").verdict == "fail"
    assert gate.assess(unsure, task="intake", material="OATS").verdict == "pass"


def test_an_identified_material_is_quantified_in_a_linked_record(gate):
    set_routing(gate, ANN, "intake", {"flour": "moisture", "oats": "grain", "barley": "oven"})
    gate.specify(task="moisture", limits={"moisture": {"high": 13}})
    dry, wet = gate.check(None, "flour", lot="L-1"), gate.check(None, "flour", moisture=15)
    assert dry.linked.result.predictions["moisture"].value == pytest.approx(12, abs=0.3)
    assert [(each.verdict, each.linked.result.verdict) for each in (dry, wet)] == [
        ("pass", "pass"),
        ("fail", "fail"),
    ]
    with gate.database.read() as connection:
        first, second = (get_record(connection, each.id) for each in (dry, dry.linked.result))
    assert (first.linked_id, second.linked_id) == (second.id, first.id)
    assert (second.model.task, second.lot) == ("moisture", "L-1")
    assert all(replay(gate, each.id).same for each in (wet, wet.linked.result))

    for kind, claimed in [("rye", None), ("oats", "oats"), (None, "barley"), ("broken", None)]:
        assert not gate.check(kind, claimed).linked
    with pytest.raises(InvalidInputError, match="temperature is missing"):
        gate.check("barley")
    assert gate.check("barley", columns={"Temperature": "20"}).linked.model.task == "oven"
    for routes in [{"wheat": "moisture"}, {"flour": "nothing"}, {"flour": "flour"}]:
        with pytest.raises(InvalidInputError):
            set_routing(gate, ANN, "intake", routes)


def test_claims_and_routes_work_through_files_open_inference_lots_and_webhooks(
    intake_store, tmp_path
):
    rows = [("D-1", "flour", values(None)), ("D-2", "flour", values("barley"))]
    table = tmp_path / "drums.csv"
    lines = [["sample_id", "Claimed", *AXIS], *([*names, *scan] for *names, scan in rows)]
    table.write_text("\n".join(",".join(map(str, line)) for line in lines))
    with Server(tmp_path, intake_store) as server, receiving() as receiver:
        client, route = server.client, "/api/v1/tasks/intake"
        hook = {"url": receiver.url, "events": ["fail"], "claimed": "FLOUR", "reason": "A test."}
        client.put("/api/v1/webhooks/gate", json=hook).raise_for_status()
        server.run("routing", "set", "intake", "flour=moisture", "--reason", "A test.")
        options = {"content": table.read_bytes(), "headers": {"Idempotency-Key": "drums"}}
        first, again = (client.post(f"{route}/predict?lot=L-1", **options) for _ in "12")
        assert first.content == again.content
        assert [each["verdict"] for each in first.json()["results"]] == ["pass", "fail"]
        assert [each["task"] for each in server.records()] == ["moisture", "intake", "intake"]
        assert client.get(f"{route}/lots/summary?lot=L-1").json()["verdict"] == "fail"
        assert "barley" in client.get(f"{route}/lots/certificate?lot=L-1").text
        assert "barley" in client.get("/api/v1/export").text
        eventually(lambda: receiver.heard)
        (told,) = (json.loads(content)["data"] for *_, content in receiver.heard)
        assert told["result"] == first.json()["results"][1]

        inputs = [
            tensor("spectra", [scan.tolist() for *_, scan in rows]),
            tensor("claimed", ["flour", "barley"], "BYTES"),
        ]
        found = outputs(client.post("/v2/models/intake/infer", json={"inputs": inputs}))
        assert (found["material"], found["verdict"]) == (["Flour", "barley"], ["pass", "pass"])
        assert json.loads(found["linked"][0])["model"]["task"] == "moisture"
        assert found["linked"][1] == ""
        refused = server.predict("intake", {"values": rows[0][2].tolist(), "claimed": "flower"})
        assert (refused.status_code, refused.json()["field"]) == (422, "claimed")
        printed = server.run("predict", "intake", table).stdout
    assert "moisture version 1" in printed
