from dataclasses import replace

from playwright.sync_api import expect

from app.models.package import pack
from app.models.store import ModelStore
from tests.support.calibrations import dataset
from tests.support.libraries import write_library
from tests.support.server import Server, overtone
from training.train import train


def test_settings_are_saved_as_typed_and_follow_a_package_into_another_unit(store, tmp_path, visit):
    data = dataset("moisture")
    per_kg = replace(data.target, values=10 * data.target.values, unit="g/kg")
    laptop = ModelStore(tmp_path / "laptop")
    laptop.publish("moisture", train(replace(data, targets=(per_kg,)), "pls").files)
    path = "/api/v1/tasks/moisture/specification"

    with Server(tmp_path, store) as server:

        def specified(**query):
            return server.client.get(path, params=query).json()["specification"]

        user = visit(server, "model?task=moisture")
        user.button("Set a specification").click()
        user.confirm("Contract", {"At least": "16", "At most": "10,5"})
        expect(user.dialog).to_contain_text("must be below")
        user.confirm("Contract", {"At least": ""})
        user.sees("≤ 10.5 %")
        assert specified()["limits"] == {"moisture": {"low": None, "high": 10.5}}

        user.button("Edit").click()
        theirs = {"limits": {"moisture": {"low": 9, "high": 10.5}}, "reason": "Too dry"}
        server.client.put(path, json=theirs).raise_for_status()
        user.confirm("Wetter", {"At most": "15,5"})
        user.sees("someone else has changed this", "9 to 10.5 %")
        assert specified()["limits"] == theirs["limits"]
        expect(user.field("At most")).to_have_value("15,5")
        user.button("Save").click()
        user.sees("9 to 15.5 %")

        user.button("Add a calculated value").click()
        user.confirm("Label", {"Name": "solids", "Formula": "100 - moisture", "Unit": "%"})
        user.sees("100 - moisture")
        user.button("Add a product").click()
        user.dialog.get_by_role("group", name="solids").get_by_label("At least").fill("85")
        user.confirm("Formula 7", {"Product": "Layer 16", "Bias to add": "-0,4"})
        user.sees("Layer 16", "≥ 85 %", "-0.4 %")
        assert specified(product="layer 16")["bias"] == {"moisture": -0.4}
        for name in ("Layer 16", "100 - moisture"):
            user.page.get_by_role("row", name=name).get_by_role("button", name="Withdraw").click()
            user.confirm("No longer made")
            expect(user.main).not_to_contain_text(name)

        user.drop({"notes.zip": b"no package"})
        user.confirm("From the laptop")
        user.sees("not a whole package")
        user.button("Cancel").click()
        expect(user.dialog).to_have_count(0)
        user.drop({"moisture.zip": pack(laptop.folder("moisture", 1))})
        user.confirm("From the laptop")
        user.sees("moisture, version 2", "This version is not serving.")
        user.button("Promote").click()
        user.confirm("In g/kg")
        user.sees("its limits and lab values are in %")
        user.confirm("In g/kg", {"moisture: how many g/kg make 1 %?": "10"})
        user.sees("multiplied by 10", "90 to 155 g/kg")
        user.button("Close").click()
        user.open("audit").sees("≤ 10.5 % → 9 to 10.5 %", "Unit changed", "Version added")

        user.open("model?task=grain").button("Set a specification").click()
        user.field("rye").check()
        user.dialog.get_by_text("Limits on a cube's shares").click()
        user.dialog.get_by_role("group", name="oats (%)").get_by_label("At most").fill("0,7")
        user.confirm("Purity")
        user.sees("Share of oats", "≤ 0.7 %")
        rules = server.client.get(path.replace("moisture", "grain")).json()["specification"]
        assert (rules["classes"], rules["shares"]["oats"]["high"]) == ({"kind": ["rye"]}, 0.007)


def test_a_library_is_routed_and_the_first_key_locks_nobody_out(store, tmp_path, visit):
    library = write_library(tmp_path / "library.csv", {"Lactose": 1, "Starch": 2, "Talc": 3})
    options = ("--task", "incoming", "--target", "material", "--recipe", "identity")
    overtone("train", library, *options, cwd=tmp_path, store=store)
    with Server(tmp_path, store) as server:
        user = visit(server, "models")
        user.sees("Materials: 3")
        user.follow("incoming")
        user.field("Find a material").fill("STAR")
        user.sees("Showing 1 of 3 materials.")
        user.button("Route").click()
        user.field("Quantified by").select_option("moisture")
        user.confirm("Intake")
        expect(user.page.get_by_role("row", name="Starch")).to_contain_text("moisture")

        user.open("keys").button("Create a key").click()
        user.confirm("Going live", {"Name": "Day shift"})
        user.sees("It cannot be shown again.")
        headers = {"Authorization": f"Bearer {user.field('Key').input_value()}"}
        user.button("Close").click()
        user.sees("Sign out", "The only admin's key")
        assert server.client.get("/api/v1/keys").status_code == 401
        assert server.client.get("/api/v1/keys", headers=headers).status_code == 200

        user.button("Create a key").click()
        user.field("Role").select_option("instrument")
        user.confirm("A new line", {"Name": "line-2"})
        line = {"Authorization": f"Bearer {user.field('Key').input_value()}"}
        assert server.client.get("/api/v1/tasks", headers=line).status_code == 200
        user.button("Close").click()
        user.button("Revoke").click()
        user.confirm("Closed again")
        user.sees("Revoked")
        assert server.client.get("/api/v1/tasks", headers=line).status_code == 401
