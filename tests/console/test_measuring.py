import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.visitor import table_of
from tests.support.calibrations import AXIS, band, scan
from tests.support.cubes import grain_labels, grain_pixels, save
from tests.support.server import Server

FOREIGN = scan() + 0.3 * band(1300, 15)


@pytest.fixture(scope="module")
def line(trained_store, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("line"), trained_store) as server:
        limits = {"limits": {"moisture": {"low": 10, "high": 14}}, "reason": "Contract"}
        server.client.put("/api/v1/tasks/moisture/specification", json=limits).raise_for_status()
        yield server


def test_a_dropped_file_gets_its_verdict_value_and_spectrum(line, visit):
    user = visit(line, "measure?task=moisture")
    for label, text in {"Sample": "S-1", "Lot": "L-1", "Instrument": "line-2"}.items():
        user.field(label).fill(text)
    user.drop({"scan.csv": table_of({"in the file": scan(12)})})
    user.sees_verdict("Pass")
    (record,) = line.records(lot="L-1")
    assert (record["sample_id"], record["instrument_id"]) == ("S-1", "line-2")
    user.sees(f"{record['predictions']['moisture']['value']:.2f} %", "Specification: 10 to 14 %")
    expect(user.page.locator(".plot canvas")).to_be_visible()

    # The name must not pass to the next sample, and a failure must not hide behind a pass.
    user.drop({"two.csv": table_of({"dry": scan(12, seed=1), "wet": scan(15, seed=2)})})
    user.sees_verdict("Fail")
    user.button("dry").click()
    user.sees_verdict("Pass")

    user.drop({"odd.csv": table_of({"odd": FOREIGN})})
    user.sees_verdict("Rejected")
    user.sees(line.records(sample_id="odd")[0]["reasons"][0], "At fault: 1")
    expect(user.page.locator(".value")).to_have_count(0)

    user.button("Try the example").click()
    user.sees("example", "Spectrum: OK")
    assert {each["sample_id"] for each in line.records(lot="L-1")} == {"S-1", "dry", "wet", "odd"}


def test_a_refusal_says_why_and_the_same_file_can_be_tried_again(line, visit):
    user = visit(line, "measure?task=oven")
    file = {"name": "scan.csv", "mimeType": "text/csv", "buffer": table_of({"warm": scan()})}
    with user.page.expect_file_chooser() as chooser:
        user.button("Choose files").press("Enter")
    chooser.value.set_files(file)
    user.sees("The covariate temperature is missing", "a column named temperature")
    user.field("temperature").fill("20")
    user.button("Try again").click()
    user.sees_verdict("Measured")
    assert line.records(task="oven")[0]["request"]["covariates"] == {"temperature": 20}
    user.open("refusals").sees("The covariate temperature is missing")


def test_an_answer_that_is_lost_on_the_way_is_stored_once(line, visit):
    user = visit(line, "measure?task=moisture")
    user.page.route("**/predict*", lambda route: route.fetch() and route.abort(), times=1)
    user.field("Sample").fill("lost")
    user.drop({"scan.csv": table_of({"in the file": scan()})})
    user.sees("The service did not answer.")
    user.button("Try again").click()
    user.sees_verdict("Pass")
    assert len(line.records(sample_id="lost")) == 1
    assert "ERR_FAILED" in user.faults.pop()


def test_a_quick_second_drop_neither_takes_the_firsts_name_nor_hides_its_refusal(line, visit):
    user, held = visit(line, "measure?task=moisture"), []
    user.page.route("**/predict?sample_id=first", lambda route: held.append(route))
    user.field("Sample").fill("first")
    user.drop({"short.csv": table_of({"a": scan()[:40]}, AXIS[:40])})
    user.drop({"scan.csv": table_of({"second": scan()})})
    expect(user.page.locator(".verdict .sample")).to_have_text("second")
    held[0].continue_()
    expect(user.dialog).to_contain_text("The spectrum covers 1000-1390 nm")
    expect(user.main.get_by_label("Sample")).to_have_value("")


def test_a_cube_is_paired_with_its_frames_and_shows_its_map(line, visit, tmp_path):
    counts = 100 + 3000 * 10 ** -grain_pixels(grain_labels())
    frames = {"white": np.full_like(counts, 3100), "dark": np.full_like(counts, 100)}

    def files(**cubes):
        headers = [save(tmp_path / f"{name}.hdr", pixels) for name, pixels in cubes.items()]
        paths = [path for header in headers for path in (header, header.with_suffix(".raw"))]
        return {path.name: path.read_bytes() for path in paths}

    user = visit(line, "measure?task=grain")
    specim = files(dish=counts, WHITEREF_dish=frames["white"], DARKREF_dish=frames["dark"])
    user.drop({"dish.hdr": specim["dish.hdr"]})
    user.sees("dish.hdr needs exactly one data file")
    user.drop({**specim, "notes.txt": b"x"})
    user.sees("50.00%", "30.00%", "20.00%", "were not measured: notes.txt")
    expect(user.page.locator("img")).not_to_have_js_property("naturalWidth", 0)

    user.drop(files(tray=counts, **frames))
    user.sees("Which cube is which?")
    user.button("Measure").click()
    expect(user.page.locator(".verdict .sample")).to_have_text("tray")
    assert [len(each["request"]["files"]) for each in line.records(task="grain")] == [6, 6]
    user.follow("Open the record")
    user.sees("Trail", "white.raw", "50.00%")


def test_an_instruments_own_file_is_refused_a_value_by_a_simulated_model(line, visit, public_data):
    native = next(path for path in sorted((public_data / "powders/native").rglob("*.*")))
    user = visit(line, "measure?task=wool")
    user.sees("Simulated model.")
    user.drop({native.name: native.read_bytes()})
    user.sees_verdict("Rejected")
    user.sees("cannot judge real ones")


def test_a_simulated_model_is_marked_wherever_it_speaks(line, visit):
    user = visit(line, "measure?task=indigo")
    user.button("Try the example").click()
    expect(user.page.locator(".verdict .simulated")).to_have_text("Simulated")
    record = f"record?id={line.records(task='indigo')[0]['id']}"
    pages = ("history", "lots", "lab-values", "quality", "alarms", "drift", "corrections", "model")
    for page in (record, *(f"{page}?task=indigo" for page in pages), "models"):
        expect(user.open(page).main.locator(".simulated").first).to_be_visible()
    expect(user.open("model?task=moisture").main.locator(".simulated")).to_have_count(0)


def test_chinese_reaches_the_reasons_and_the_errors(line, visit):
    user = visit(line, "measure?task=moisture", locale="zh-CN")
    user.drop({"odd.csv": table_of({"样品 7": FOREIGN})})
    user.sees_verdict("已拒绝")
    user.sees("样品 7", "nm 处与校正集光谱不同", "异常波段")
    user.drop({"short.csv": table_of({"a": scan()[:40], "b": scan()[:40]}, AXIS[:40])})
    user.sees("但 moisture 版本 1 需要 1000-1700 nm")
    user.open("model?task=tobacco").sees(
        "仅适用于模拟光谱：total_sugar 的留出误差", "；nicotine 的"
    )
    user.button("English").click()
    user.sees("Fit for simulated spectra only")
