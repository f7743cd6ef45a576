import hashlib
import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from app.errors import BrokenModelError, InvalidInputError, TooLargeError
from app.models import package
from app.models.package import check_files, pack, unpack
from app.models.package_trial import check_graph
from app.models.store import SHIPPED_STORE, ModelStore


@pytest.fixture
def files(trained_store):
    return {path.name: path.read_bytes() for path in (trained_store / "moisture/1").iterdir()}


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return packed.getvalue()


def with_manifest(files, **changes):
    manifest = json.loads(files["manifest.json"]) | changes
    return files | {"manifest.json": json.dumps(manifest).encode()}


def with_nodes(files, *nodes, weights=()):
    """The graph with an output more, and a manifest that has its new hash."""
    model = onnx.load_from_string(files["model.onnx"])
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(weights)
    model.graph.output.append(helper.make_empty_tensor_value_info(nodes[-1].output[0]))
    graph = model.SerializeToString()
    return with_manifest(files | {"model.onnx": graph}, sha256=hashlib.sha256(graph).hexdigest())


def test_a_package_holds_the_whole_folder_and_is_the_same_each_time(trained_store, files):
    packed = pack(trained_store / "moisture/1")
    found = unpack(packed)
    assert (found.files, found.label.task) == (files, "moisture")
    assert pack(trained_store / "moisture/1") == packed


def test_a_version_that_could_not_serve_is_not_packed(store):
    (store / "moisture/1/model.onnx").write_bytes(b"half")
    with pytest.raises(BrokenModelError):
        pack(store / "moisture/1")


@pytest.mark.parametrize("task", ["wool", "starch"])
def test_the_largest_networks_and_a_pixel_graph_pass(task):
    check_files(unpack(pack(ModelStore(SHIPPED_STORE).folder(task, 1))).files)


@pytest.mark.parametrize(
    "name", ["../model.onnx", "/model.onnx", "1/model.onnx", "..\\x", "serving.json", "model.pkl"]
)
def test_a_package_holds_no_path_and_no_other_file(files, name):
    with pytest.raises(InvalidInputError, match="a model has only one each of"):
        unpack(zipped(files | {name: b"x"}))


def test_a_damaged_package_is_refused(files):
    whole, random = (
        zipped(files | {"package.json": b'{"format_version":1,"task":"a","version":1}'}),
        np.random.default_rng(0),
    )
    for bad in (
        b"",
        b"text",
        whole[:-30],
        zipped(files | {"package.json": b"[]"}),
        zipped(files, zipfile.ZIP_BZIP2),
    ):
        with pytest.raises(InvalidInputError, match="not a whole package"):
            unpack(bad)
    for at in [*random.integers(0, len(whole), 50), *range(-400, 0)]:
        damaged = bytearray(whole)
        damaged[at] ^= 0xFF
        with suppress(InvalidInputError, TooLargeError):
            assert unpack(bytes(damaged)).files.items() <= files.items()


def test_what_would_unpack_to_too_much_is_refused_unread(files, monkeypatch):
    with pytest.raises(TooLargeError, match=r"report.html takes more than 32 MiB"):
        unpack(zipped(files | {"report.html": bytes(33 * 2**20)}))
    with pytest.raises(InvalidInputError, match="far more files"):
        unpack(zipped({str(number): b"" for number in range(200)}))
    monkeypatch.setattr(package, "MAX_BYTES", 2**20)
    with pytest.raises(TooLargeError, match="package takes more than 1 MiB"):
        unpack(zipped(files | {"report.html": bytes(2**20)}))


def external(name):
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[1])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (helper.make_node("Gelu", ["spectra"], ["x"], domain="com.microsoft"), "not a standard"),
        (helper.make_node("MemcpyToHost", ["spectra"], ["x"]), "not a standard"),
        (helper.make_node("RandomNormalLike", ["spectra"], ["x"]), "random numbers"),
        (
            helper.make_node("Loop", ["", ""], ["x"], body=helper.make_graph([], "b", [], [])),
            "loop",
        ),
        (helper.make_node("Constant", [], ["x"], value=external("w")), "external data"),
    ],
    ids=["domain", "unknown", "random", "loop", "external"],
)
def test_a_graph_is_plain_and_self_contained(files, node, cause):
    with pytest.raises(ValueError, match=cause):
        check_graph(onnx.load_from_string(with_nodes(files, node)["model.onnx"]))


def test_a_version_must_match_its_hash_and_answers_and_need_nothing_outside(files):
    answers = json.loads(files["manifest.json"])["known_answers"]
    answers[0]["outputs"]["moisture"][0] += 0.1
    outside = helper.make_node("Identity", ["w"], ["x"])
    for bad, cause in [
        ({"manifest.json": files["manifest.json"]}, "has no model.onnx"),
        (files | {"manifest.json": b"{"}, "manifest.json"),
        (with_manifest(files, sha256="0" * 64), "SHA-256"),
        (with_manifest(files, known_answers=answers), "known answers"),
        (with_nodes(files, outside, weights=[external("w")]), "external data"),
    ]:
        with pytest.raises(InvalidInputError, match=cause) as refusal:
            check_files(bad)
        assert "package version" not in str(refusal.value)


def test_a_graph_that_takes_too_much_memory_or_time_is_refused(files, monkeypatch):
    def square(side):
        shape = numpy_helper.from_array(np.array([side, side]), "side")
        corner = helper.make_node("ReduceMean", ["spectra"], ["corner"])
        return [corner, helper.make_node("Expand", ["corner", "side"], ["m0"])], [shape]

    nodes, weights = square(30_000)
    with pytest.raises(InvalidInputError, match=r"(?i)alloc|took more than"):
        check_files(with_nodes(files, *nodes, weights=weights))
    nodes, weights = square(3000)
    nodes += [helper.make_node("MatMul", [f"m{n}", "m0"], [f"m{n + 1}"]) for n in range(100)]
    monkeypatch.setattr(package, "TRIAL_CPU_SECONDS", 2)
    with pytest.raises(InvalidInputError, match="took more than 2 seconds"):
        check_files(with_nodes(files, *nodes, weights=weights))
