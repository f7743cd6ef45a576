import csv

import numpy as np

from tests.support.server import Server, overtone


def test_corn_oil_from_a_table_to_stored_results(public_data, tmp_path):
    corn, store = public_data / "corn-oil", tmp_path / "store"
    options = ("--task", "corn", "--target", "oil", "--recipe", "pls", "--store", store)
    overtone("train", corn / "train.csv", *options)
    with (corn / "test.csv").open() as file:
        rows = list(csv.DictReader(file))
    spectra = [{"values": [float(row[name]) for name in row if name.isdigit()]} for row in rows]

    with Server(tmp_path, store) as server:
        results = server.predict("corn", {"spectra": spectra}).json()["results"]
        records = [server.client.get(f"/api/v1/predictions/{r['id']}").json() for r in results]
    assert [record["request"] for record in records] == spectra
    predicted = np.array([record["predictions"]["oil"]["value"] for record in records])
    errors = predicted - [float(row["oil"]) for row in rows]
    assert np.sqrt(np.mean(errors**2)) <= 0.030
