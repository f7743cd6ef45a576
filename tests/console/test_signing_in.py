import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from app.models.package import pack
from tests.console.visitor import table_of
from tests.support.calibrations import body, publish, scan
from tests.support.fixtures import need
from tests.support.nginx import nginx, shipped_site
from tests.support.server import Server, eventually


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
    assert report.value.url.endswith("/report?version=1&lang=en")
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
    everything = ["Today", "Measure", "History", "Quality", "Models", "Calibrate"]
    sections = {
        "instrument": ["Measure", "Models"],
        "viewer": ["Today", "History", "Quality", "Models"],
        "lab": everything[:-1],
    }

    for role, key in keys.items():
        user = visit(office).sign_in(key)
        expect(user.page.locator(".masthead nav a")).to_have_text(sections.get(role, everything))
        expect(user.page.locator("h1")).to_have_text("Today" if role == "viewer" else "Measure")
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


def test_a_scan_that_a_revoked_key_sent_is_said_not_to_be_measured(office, visit):
    key, spare = office.key("instrument", "old", "line-2"), office.key("instrument", "new")
    user = visit(office, "measure?task=moisture").sign_in(key)
    user.field("Lot").fill("L-1")
    user.drop({"first.csv": table_of({"first": scan()})})
    expect(user.page.locator(".used dd")).to_have_text(["moisture", "L-1", "None", "line-2"])
    user.button("Void this scan").click()
    user.confirm("A test")
    user.sees_verdict("Void")

    office.run("keys", "revoke", "old")
    eventually(lambda: office.client.get("/api/v1/tasks", headers=key).status_code == 401)
    user.drop({"second.csv": table_of({"second": scan()})})
    user.sees("You have been signed out", "Not measured: second.csv")
    user.sign_in(spare)
    expect(user.field("Lot")).to_have_value("L-1")
    expect(user.main).not_to_contain_text("first")


def test_the_link_that_the_start_prints_signs_in(trained_store, tmp_path, monkeypatch, visit):
    # As on a system that cannot tell which user a local connection belongs to.
    (tmp_path / "sitecustomize.py").write_text("import socket; del socket.AF_NETLINK")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Server(tmp_path, trained_store) as server:
        link, key = re.search(f"({server.url}/#key=(.+))", server.log.read_text()).groups()
        user = visit(server)
        user.page.goto(f"{server.url}/#key=of-an-earlier-start")
        user.sees("The key is unknown")
        user.page.goto(link)
        user.sees("Drop instrument files here")
        assert key not in user.page.url


def test_signing_in_behind_nginx_with_tls(office, visit, tmp_path):
    key, secret, certificate = office.key("lab"), tmp_path / "key.pem", tmp_path / "site.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    files = ["-keyout", secret, "-out", certificate]
    subprocess.run([need(shutil.which("openssl"), "OpenSSL"), *request.split(), *files], check=True)
    tls = f":8080 ssl; ssl_certificate {certificate}; ssl_certificate_key {secret};"
    with nginx(shipped_site(office).replace(":8080;", tls)) as port:
        proxy = SimpleNamespace(url=f"https://127.0.0.1:{port}", process=office.process)
        user = visit(proxy, "measure?task=moisture", ignore_https_errors=True).sign_in(key)
        (cookie,) = user.page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        user.drop({"scan.csv": table_of({"through TLS": scan()})})
        user.sees_verdict("Measured")
        user.button("Sign out").click()
        expect(user.field("Key")).to_be_visible()
        user.page.close()
    assert [each["caller"] for each in office.records(key)] == ["lab"]


def test_a_packages_report_runs_no_script_and_sends_nothing(office, visit, tmp_path):
    publish(tmp_path / "elsewhere", "moisture", seed=2)
    folder = tmp_path / "elsewhere/moisture/1"
    (folder / "report.html").write_text(
        "<h1>Unchanged</h1><script>document.querySelector('h1').textContent = 'Ran'</script>"
        "<img src='/health/live?image' onerror='document.title = 1'>"
        "<meta http-equiv=refresh content='0; url=/health/live?refresh'>"
        "<form action='/health/live'><button>Send</button></form>"
    )
    key = office.key("admin")
    headers = {**key, "Content-Type": "application/zip"}
    versions = "/api/v1/tasks/moisture/versions?reason=test"
    office.client.post(versions, content=pack(folder), headers=headers).raise_for_status()

    report, answered = visit(office).sign_in(key).page.context.new_page(), []
    report.on("response", lambda response: answered.append(response.url))
    assert report.goto(address := f"{office.url}/api/v1/tasks/moisture/report?version=2").ok
    report.get_by_role("button").click()
    assert (report.inner_text("h1"), report.title()) == ("Unchanged", "")
    assert (report.evaluate("origin"), report.url, answered) == ("null", address, [address])
