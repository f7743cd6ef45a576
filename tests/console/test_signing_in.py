import pytest
from playwright.sync_api import expect

from tests.support.calibrations import body, publish
from tests.support.server import Server


@pytest.fixture
def office(store, tmp_path):
    with Server(tmp_path, store) as server:
        yield server


def test_a_key_signs_in_until_it_is_revoked_or_signed_out(office, visit):
    key = office.key("lab", "ann")
    office.predict("moisture", body(sample_id="S-1"), headers=key)
    user = visit(office, "history?task=moisture")
    user.sees("Sign in", "overtone keys create")
    expect(user.field("Key")).to_be_focused()
    for wrong, cause in (("密钥", "only Latin letters"), ("wrong", "The key is unknown")):
        user.field("Key").fill(wrong)
        user.page.keyboard.press("Enter")
        user.sees(cause)

    user.sign_in(key).sees("ann · lab", "S-1")
    readable = user.page.evaluate("document.cookie + JSON.stringify([localStorage, location])")
    assert key["Authorization"].split()[1] not in readable
    user.open("model?task=tobacco")
    with user.page.expect_popup() as report:
        user.follow("Training report")
    expect(report.value.locator("h1")).to_be_visible()
    assert report.value.url.endswith("/report?version=1")
    report.value.close()

    user.button("Sign out").click()
    expect(user.field("Key")).to_be_visible()
    assert user.page.context.cookies() == []

    user.sign_in(key).open("history").sees("S-1")
    office.run("keys", "revoke", "ann")
    user.sees("You have been signed out")
    expect(user.page.locator("body")).not_to_contain_text("S-1")


def test_each_role_is_offered_only_what_it_may_do(office, visit):
    publish(office.store, "moisture", seed=2)
    keys = {role: office.key(role) for role in ("instrument", "viewer", "lab", "admin")}
    (result,) = office.predict("moisture", body(), headers=keys["lab"]).json()["results"]
    everything = ["Measure", "History", "Quality", "Models"]
    sections = {"instrument": ["Measure", "Models"], "viewer": everything[1:]}

    for role, key in keys.items():
        user = visit(office).sign_in(key)
        expect(user.page.locator(".masthead nav a")).to_have_text(sections.get(role, everything))
        if role == "instrument":
            user.button("Try the example").click()
            expect(user.page.locator(".plot canvas")).to_be_visible()
            expect(user.main).not_to_contain_text("Open the record")
        user.open("model?task=moisture").sees("Model card")
        for name in ("Promote", "Set a specification"):
            assert user.button(name).count() == (role == "admin"), role
        user.open(f"record?id={result['id']}")
        user.sees("Your role may not open this page." if role == "instrument" else "Trail")
        assert user.button("Save the lab value").count() == (role in ("lab", "admin")), role
