import csv

import numpy as np
import pytest

from tests.support.server import Server, overtone


@pytest.mark.parametrize(
    ("name", "target", "recipe", "rmsep"),
    [("corn-oil", "oil", "pls", 0.030), ("wheat-kernels", "protein", "auto", 0.45)],
)
def test_a_public_table_is_trained_on_served_and_stored(
    public_data, tmp_path, name, target, recipe, rmsep
):
    folder, store = public_data / name, tmp_path / "store"
    options = ("--task", name, "--target", target, "--recipe", recipe, "--store", store)
    overtone("train", folder / "train.csv", *options)
    with (folder / "test.csv").open() as file:
        rows = list(csv.DictReader(file))
    spectra = [{"values": [float(row[key]) for key in row if key[0].isdigit()]} for row in rows]

    with Server(tmp_path, store) as server:
        results = server.predict(name, {"spectra": spectra}).json()["results"]
        records = [server.client.get(f"/api/v1/predictions/{r['id']}").json() for r in results]
    assert [record["request"] for record in records] == spectra
    errors = [
        record["predictions"][target]["value"] - float(row[target])
        for record, row in zip(records, rows, strict=True)
        if record["predictions"]
    ]
    # A scan whose interval would be wider than the calibrated range gets no value.
    assert len(errors) >= 0.98 * len(rows)
    assert np.sqrt(np.mean(np.square(errors))) <= rmsep
