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
    predicted = np.array([record["predictions"][target]["value"] for record in records])
    errors = predicted - [float(row[target]) for row in rows]
    assert np.sqrt(np.mean(errors**2)) <= rmsep
