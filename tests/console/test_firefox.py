"""One short run in Firefox, through Marionette: Playwright drives only its own build of it."""

import gc
import shutil
import warnings

import pytest

from tests.console.visitor import table_of
from tests.support.calibrations import scan
from tests.support.fixtures import need
from tests.support.postgres import free_port
from tests.support.server import Server, eventually

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It imports telnetlib.
    from marionette_driver import By, Keys
    from marionette_driver.marionette import Marionette

# Marionette's own profile turns updates and telemetry off. With these, no name resolves either.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}


@pytest.fixture
def firefox(tmp_path):
    browser = Marionette(
        bin=need(shutil.which("firefox-esr"), "Firefox"),
        app="fxdesktop",
        port=free_port(),
        headless=True,
        prefs=OFFLINE,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        browser.start_session({"strictFileInteractability": False})  # The chooser is hidden.
        browser.timeout.implicit = 30
        yield browser
    finally:
        browser.cleanup()
        gc.collect()


# Marionette leaves a socket to the garbage collector while it waits for Firefox.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_signing_in_measuring_and_reading_history(firefox, trained_store, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def sees(text):
        eventually(lambda: text in firefox.execute_script("return document.body.innerText"))

    (file := tmp_path / "scan.csv").write_bytes(table_of({"S-1": scan()}))
    with Server(tmp_path, trained_store) as server:
        key = server.key("lab")
        firefox.navigate(f"{server.url}/#/measure?task=oven")
        find("[name=key]").send_keys(key["Authorization"].split()[1] + Keys.ENTER)
        find("[name=lot]").send_keys("L-1")
        find("[name='covariates.temperature']").send_keys("20,5")
        find("[type=file]").send_keys(str(file))
        assert find(".verdict .word").text == "Measured"
        assert find(".plot canvas").is_displayed()
        (record,) = server.records(key, lot="L-1")
        assert record["request"]["covariates"] == {"temperature": 20.5}

        firefox.find_element(By.LINK_TEXT, "Open the record").click()
        sees("Trail")
        firefox.go_back()
        assert find("[name=lot]").get_property("value") == "L-1"
        firefox.find_element(By.LINK_TEXT, "History").click()
        assert find("td a[href*=record]").text == "S-1"
        find("button[lang]").click()
        sees("退出")
