"""The lab's and the lots' pages, and Today, on each kind of database."""

import numpy as np
from playwright.sync_api import expect

from tests.support.calibrations import body

WHY = {"reason": "For the test."}
LAB_TABLE = b"""sample_id,moisture,remark
A-1,12.0,
A-2,n.d.,too little
B-1,11.0,
B-1,14.9,again
A-3,1210,
Twice,12.1,
"""


def api(server, method, path, sent=None):
    return server.client.request(method, f"/api/v1/{path}", json=sent).raise_for_status().json()


def row(user, name):
    return user.main.get_by_role("row").filter(has=user.page.get_by_text(name, exact=True))


def sees_lot(user, verdict, decision):
    expect(user.page.locator(".verdict .word")).to_have_text([verdict, decision])


def test_lab_values_are_settled_and_lots_released(server, visit):
    for product in ("Flour", "Bran"):
        limits = {"limits": {"moisture": {"high": 13}}, "product": product, **WHY}
        api(server, "PUT", "tasks/moisture/specification", limits)
    dry = {"name": "dry", "formula": "100 - moisture", "unit": "%", **WHY}
    api(server, "PUT", "tasks/moisture/calculated", dry)
    user = visit(server, "today")
    user.sees("Nothing is waiting for a person.")

    def scan(name, lot, moisture=12, product="Flour"):
        return body(moisture, sample_id=name, lot=lot, product=product, instrument_id="bench")

    scans = [scan("A-1", "LA"), scan("A-2", "LA"), scan("A-3", "LA", 12.1), scan("Slip", "LA", 15)]
    scans += [scan("B-1", "LB", 11, "Bran"), *(scan("Twice", f"T-{n}") for n in range(52))]
    server.predict("moisture", {"spectra": scans}).raise_for_status()
    expect(row(user, "LA")).to_contain_text("Fail")

    # The receipt accounts for each of the six rows.
    user.open("lab-values?task=moisture").drop({"lab.csv": LAB_TABLE})
    user.sees("Rows read: 6. Values stored: 5. Already there: 0. Skipped: 1.", "left out: remark")
    user.sees("Matched 1", "Ambiguous 3", "To be confirmed 1", "row 3", "there is no value")
    user.follow("Ambiguous 3")
    expect(row(user, "A-1")).to_have_count(0)
    row(user, "Twice").get_by_role("link", name="Settle it").click()
    user.sees("There are more than these.")
    user.follow("Older")
    expect(user.button("This one")).to_have_count(2)
    user.button("This one").first.click()
    user.confirm("That lot's")
    user.sees("Move it to another sample")
    user.field("Sample").fill("a-2")
    user.page.keyboard.press("Enter")
    row(user, "A-2").get_by_role("button").click()
    user.confirm("It was mislabelled")
    expect(user.button("This one")).to_have_count(0)
    (moved,) = api(server, "GET", "references?sample_id=Twice")["items"]
    assert moved["anchor"] == server.records(sample_id="A-2")[0]["id"]
    user.follow("← Lab values")
    expect(user.field("State")).to_have_value("ambiguous")
    user.sees("Rows read: 6.")

    # A scan that passes by itself does not open on Pass while a failing value waits for it.
    user.open(f"record?id={server.records(sample_id='B-1')[0]['id']}").sees_verdict("Review")
    user.sees("does not count yet", "This scan alone")
    user.follow("11")
    expect(row(user, "Withdraw it")).to_contain_text("14.9 %")
    user.button("Withdraw it").click()
    user.confirm("Another sample's")
    user.sees("Matched to")
    user.open("today")
    row(user, "moisture").get_by_role("link", name="1", exact=True).click()
    user.follow("Settle it")
    expect(user.button("Confirm")).to_be_visible()
    user.button("Amend").click()
    user.confirm("A lost comma", {"moisture (%)": "12,10"})
    user.sees("12.1 %", "Matched to")
    user.button("Withdraw").click()
    user.confirm("Doubted")
    user.button("Restore").click()
    user.confirm("It was right")
    user.sees("Matched to")

    user.open("lots?task=moisture").field("Product").fill("bran")
    user.page.keyboard.press("Enter")
    expect(user.main.locator("tbody tr")).to_have_count(1)
    expect(row(user, "LB")).to_contain_text("Pass")

    user.open("today").follow("LA")
    sees_lot(user, "Fail", "Held")
    user.sees("The scans gave", "dry", "None has been issued.")
    user.button("Issue a certificate").click()
    user.button("Issue").click()
    expect(row(user, "Certificate 1")).to_contain_text("Current")
    user.follow("Slip")
    user.button("Void the scan").click()
    user.confirm("The cup was wet")
    user.sees("Voided by")
    user.follow("LA")
    sees_lot(user, "Pass", "Not decided")
    expect(row(user, "Certificate 1")).to_contain_text("Superseded")
    expect(row(user, "Slip")).to_contain_text("The cup was wet")

    # A decision is on the lot as it was shown, and lapses when the lot changes.
    user.button("Release").click()
    server.predict("moisture", scan("A-4", "LA"))
    user.confirm("All is well")
    expect(user.dialog).to_contain_text("The lot has changed")
    user.button("Cancel").click()
    user.sees("A-4")
    user.button("Release").click()
    user.confirm("All is well")
    sees_lot(user, "Pass", "Released")
    truths = np.linspace(9, 12, 12).tolist()
    high = [
        scan(f"D-{n}", "LD", truth + 0.6) | {"instrument_id": "line"}
        for n, truth in enumerate(truths)
    ]
    server.predict("moisture", {"spectra": [*high, scan("A-5", "LA") | {"instrument_id": "line"}]})
    lab = [
        {"task": "moisture", "target": "moisture", "sample_id": f"D-{n}", "value": truth}
        for n, truth in enumerate(truths)
    ]
    api(server, "POST", "references", lab)
    user.page.reload()
    sees_lot(user, "Review", "Held")
    user.sees("has lapsed", "puts results of this lot in doubt")
    (alarm, *_) = api(server, "GET", "tasks/moisture/lots/summary?lot=LA")["alarms"]
    holding = user.main.get_by_role("link", name=f"Alarm {alarm}")
    expect(holding).to_have_attribute("href", f"#/alarm?id={alarm}")
    user.button("Reject").click()
    user.confirm("Not worth the risk")
    sees_lot(user, "Review", "Lot rejected")

    user.button("中文").click()
    user.button("签发证书").click()
    user.button("签发").click()
    with user.page.expect_popup() as certificate:
        user.follow("第 2 号证书")
    expect(certificate.value.locator("body")).to_contain_text("已拒收")
    user.open("today")
    expect(user.main.locator(f"a[href='#/alarm?id={alarm}']")).to_be_visible()
    expect(row(user, "LA")).to_have_count(0)
