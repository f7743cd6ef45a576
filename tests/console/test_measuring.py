import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from app.models.store import ModelStore
from tests.console.visitor import table_of
from tests.support.calibrations import AXIS, band, dataset, scan
from tests.support.cubes import grain_labels, grain_pixels, save
from tests.support.libraries import scans_of, write_library
from tests.support.server import Server
from training.data.table_layout import Layout
from training.job import TrainingJob, run_training

FOREIGN = scan() + 0.3 * band(1300, 15)
SHORT = table_of({"short": scan()[:40]}, AXIS[:40])


@pytest.fixture(scope="module")
def line(trained_store, tmp_path_factory):
    """Also `intake`, a library whose Wheat goes on to `moisture`."""
    folder = tmp_path_factory.mktemp("line")
    store = shutil.copytree(trained_store, folder / "store")
    table = write_library(folder / "library.csv", {"Lactose": 1}, lots=20, axis=AXIS)
    with table.open("a") as file:
        for row, values in enumerate(dataset("moisture").spectra):
            print(f"W-{row}", "Wheat", *values, sep=",", file=file)
    job = TrainingJob([table], "intake", Layout(targets=["material"]), recipe="identity")
    run_training(job, ModelStore(store))
    with Server(folder, store) as server:
        for path, setting in [
            ("moisture/specification", {"limits": {"moisture": {"low": 10, "high": 14}}}),
            ("moisture/specification", {"limits": {"moisture": {"high": 10}}, "product": "Dry"}),
            ("moisture/calculated", {"name": "solids", "formula": "100 - moisture"}),
            ("intake/routing", {"routes": {"Wheat": "moisture"}}),
        ]:
            body = {**setting, "reason": "Contract"}
            server.client.put(f"/api/v1/tasks/{path}", json=body).raise_for_status()
        yield server


@pytest.fixture
def cube_files(tmp_path):
    """{name: content} of a dish's counts, and of frames, under the names that are given."""
    counts = 100 + 3000 * 10 ** -grain_pixels(grain_labels())
    pixels = {
        "dish": counts,
        "white": np.full_like(counts, 3100),
        "dark": np.full_like(counts, 100),
    }

    def files(**kinds):
        headers = [save(tmp_path / f"{name}.hdr", pixels[kind]) for name, kind in kinds.items()]
        paths = [path for header in headers for path in (header, header.with_suffix(".raw"))]
        return {path.name: path.read_bytes() for path in paths}

    return files


def lot_verdict(server, lot):
    summary = server.client.get("/api/v1/tasks/moisture/lots/summary", params={"lot": lot})
    return summary.json()["verdict"]


def fill(user, **boxes):
    for label, text in boxes.items():
        user.field(label).fill(text)


def test_a_dropped_file_gets_its_verdict_value_and_spectrum(line, visit):
    user = visit(line, "measure?task=moisture")
    fill(user, Sample="S-1", Lot="L-1", Instrument="line-2")
    user.drop({"scan.csv": table_of({"scan": scan(12)})})
    user.sees_verdict("Pass")
    (record,) = line.records(lot="L-1")
    assert (record["sample_id"], record["instrument_id"]) == ("S-1", "line-2")
    user.sees(f"{record['predictions']['moisture']['value']:.3f} %", "10 to 14 %", "solids")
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
    user.sees("The covariate temperature is missing", "Type it into the form")
    expect(user.button("Try again")).to_have_count(0)
    user.field("temperature").fill("20,5")
    user.button("Measure again").click()
    user.sees_verdict("Measured")
    assert line.records(sample_id="warm")[0]["request"]["covariates"] == {"temperature": 20.5}
    user.open("refusals").sees("The covariate temperature is missing")


def test_an_answer_that_is_lost_on_the_way_is_stored_once(line, visit):
    user = visit(line, "measure?task=moisture")
    user.page.route("**/predict*", lambda route: route.fetch() and route.abort(), times=1)
    user.field("Sample").fill("lost")
    user.drop({"scan.csv": table_of({"scan": scan()})})
    user.sees("The service did not answer.")
    user.button("Try again").dblclick()
    user.sees_verdict("Pass")
    assert len(line.records(sample_id="lost")) == 1
    assert "ERR_FAILED" in user.faults.pop()


def test_each_contradiction_between_form_and_file_is_asked_about(line, visit):
    user = visit(line, "measure?task=oven")
    fill(user, temperature="16", Instrument="line-2", Lot="C-1")
    own = {"temperature": 24, "instrument_id": "SN-7"}
    user.drop({"hot.csv": table_of({"hot": scan(temperature=24)}, **own)})
    user.sees("Not measured: hot.csv", "the form says line-2, but the file says SN-7")
    user.button("Use the form's, line-2").click()
    user.sees("temperature: the form says 16, but the file says 24")
    assert line.records(lot="C-1") == []
    user.button("Use the file's, 24").click()
    used = user.page.locator(".used dd")
    expect(used).to_have_text(["oven", "C-1", "None", "line-2", "24"])

    # That line-2 is SN-7 is now known, but another serial number is asked about.
    fill(user, temperature="")
    user.drop({"next.csv": table_of({"next": scan(temperature=24, seed=1)}, **own)})
    expect(user.page.locator(".verdict .sample")).to_have_text("next")
    user.drop({"other.csv": table_of({"other": scan()}, temperature=20, instrument_id="SN-8")})
    user.button("Use the file's, SN-8").click()
    expect(used).to_have_text(["oven", "C-1", "None", "SN-8", "20"])


def test_the_form_and_the_results_outlive_back_another_task_and_another_language(line, visit):
    user = visit(line, "measure?task=moisture")
    fill(user, Lot="B-1")
    user.drop({"good.csv": table_of({"good": scan(12)})})
    user.follow("Open the record")
    user.sees("Trail")
    user.page.go_back()
    user.sees_verdict("Pass")
    fill(user, Sample="wet")
    for task in ("oven", "moisture"):
        user.field("Task").select_option(task)
        expect(user.field("temperature")).to_have_count(int(task == "oven"))
    user.button("中文").click()
    user.sees("本次测量记录", "good")
    user.drop({"scan.csv": table_of({"scan": scan(15)})})
    user.sees_verdict("不合格")
    assert lot_verdict(line, "B-1") == "fail"
    user.page.reload()
    expect(user.page.locator(".verdict .sample")).to_have_text("wet")
    expect(user.field("样品")).to_have_value("")


def test_one_name_is_not_given_to_several_scans_unasked(line, visit):
    user = visit(line, "measure?task=moisture")
    fill(user, Sample="one", Lot="N-1")
    rows = {f"row {n}": scan(15 if n in (5, 9) else 12, seed=n) for n in range(16)}
    user.drop({"rows.csv": table_of(rows)})
    user.sees("Are these 16 scans all of the sample one?")
    user.button("No, keep them apart").click()
    user.sees("Fail 2", "Pass 14")
    assert {each["sample_id"] for each in line.records(lot="N-1")} == set(rows)
    expect(user.field("Sample")).to_have_value("")
    user.button("Void all").click()
    user.confirm("The wrong lot")
    expect(user.page.locator(".sitting .badge")).to_have_text(["Void 16"])

    fill(user, Sample="thrice")
    user.drop({f"{n}.csv": table_of({n: scan(seed=n)}) for n in range(3)})
    user.button("Yes, they are one sample").click()
    user.sees("Pass 3")
    assert len(line.records(sample_id="thrice")) == 3


def test_drops_that_overlap_are_all_shown_and_each_is_stored_once(line, visit):
    user, held = visit(line, "measure?task=moisture"), []
    user.page.route("**/predict?sample_id=first*", lambda route: held.append(route))
    fill(user, Sample="first")
    for _ in range(2):
        user.drop({"wet.csv": table_of({"wet": scan(15)})})
    user.drop({"scan.csv": table_of({"second": scan()})})
    expect(user.page.locator(".verdict .sample")).to_have_text("second")
    user.sees("Measuring wet.csv")
    held.pop().continue_()
    user.sees_verdict("Fail")
    expect(user.page.locator(".sitting .badge")).to_have_text(["Pass", "Fail"])
    assert (held, len(line.records(sample_id="first"))) == ([], 1)

    before = len(line.records(sample_id="example"))
    user.button("Try the example").dblclick(delay=200)
    expect(user.page.locator(".verdict .sample")).to_have_text("example")
    assert len(line.records(sample_id="example")) == before + 1

    fill(user, Sample="first again")
    user.drop({"wet.csv": table_of({"wet": scan(15, seed=1)})})
    user.open("models")
    held.pop().continue_()
    expect(user.dialog).to_contain_text("first againFail")


def test_a_hung_service_is_given_up_on_and_a_second_drop_stores_nothing_twice(line, visit):
    user, stored = visit(line, "measure?task=moisture"), []
    user.page.clock.install()
    user.page.route("**/predict*", lambda route: stored.append(route.fetch()), times=1)
    files = {"hung.csv": table_of({"hung": scan()})}
    user.drop(files)
    user.sees("Measuring hung.csv")
    while not stored:
        user.page.wait_for_timeout(20)
    user.page.clock.fast_forward(21_000)
    user.sees("No result for hung.csv", "did not answer within 20 seconds")
    user.page.reload()
    user.sees("Drop the same files again")
    user.drop(files)
    user.sees_verdict("Pass")
    assert len(line.records(sample_id="hung")) == 1


def test_a_wrong_file_is_said_to_have_joined_the_lot_and_can_be_voided(line, visit):
    user = visit(line, "measure?task=moisture")
    fill(user, Lot="V-1")
    user.drop({"two.csv": table_of({"right": scan(), "foreign": FOREIGN})})
    user.sees("A rejected scan has joined the lot V-1")
    assert lot_verdict(line, "V-1") == "review"
    user.button("Void this scan").click()
    user.confirm("Another instrument's file")
    user.sees("Void 1")
    expect(user.main).not_to_contain_text("has joined")
    assert lot_verdict(line, "V-1") == "pass"
    user.button("foreign").click()
    user.sees_verdict("Void")
    user.sees("Another instrument's file")


def test_refusals_speak_to_the_operator(line, visit, tmp_path):
    user = visit(line, "measure?task=moisture")
    for name, content, advice in [
        ("short.csv", SHORT, "probably from another instrument"),
        ("lab.csv", b"sample_id,moisture\nA,12.1\nB,12.3\n", "belongs under Lab values"),
        ("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a picture"),
    ]:
        user.drop({name: content})
        user.sees(f"Not measured: {name}", advice)
        expect(user.button("Try again")).to_have_count(0)

    for bad, content in {"empty.csv": b"", "short.csv": SHORT}.items():
        user.drop({"kept.csv": table_of({f"beside {bad}": scan()}), bad: content})
        user.sees(f"Not measured: kept.csv, {bad}")
        user.button(f"Measure the others, without {bad}").click()
        user.sees_verdict("Pass")
        user.sees(f"Not measured: {bad}")
        assert len(line.records(sample_id=f"beside {bad}")) == 1

    (folder := tmp_path / "Monday").mkdir()
    browser = user.page.context.new_cdp_session(user.page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})
    user.sees("Monday is a folder")


def test_a_product_has_its_own_limits_and_an_unknown_one_cannot_pass(line, visit):
    user = visit(line, "measure?task=moisture")
    expect(user.page.locator("datalist option[value=Dry]")).to_have_count(1)
    for product, verdict, said in [
        ("dry", "Fail", "≤ 10 %"),
        ("Dyr", "Review", "no specification"),
    ]:
        fill(user, Product=product)
        user.drop({"scan.csv": table_of({product: scan(12)})})
        user.sees_verdict(verdict)
        user.sees(said)


def test_a_claim_is_scanned_from_a_barcode_and_a_match_gets_its_values(line, visit):
    user = visit(line, "measure?task=intake")
    user.drop({"drum.csv": table_of({"stranger": scans_of(7, axis=AXIS)[0]})})
    user.sees_verdict("No match")
    user.field("Claimed material").focus()
    for claim, verdict, said in [
        ("Lactose", "Fail", "does not match Lactose"),
        ("wheat", "Pass", "Values from moisture"),
    ]:
        user.page.keyboard.type(f"{claim}\n")
        user.drop({"drum.csv": table_of({claim: scan(12)})})
        user.sees_verdict(verdict)
        user.sees(said)
    user.drop({"drum.csv": table_of({"wet wheat": scan(15)})})
    user.sees_verdict("Fail")
    expect(user.page.locator(".verdict")).to_contain_text("outside the specification")


def test_a_cube_is_paired_with_its_frames_and_shows_its_map(line, visit, cube_files):
    user = visit(line, "measure?task=grain")
    fill(user, Lot="G-1")
    specim = cube_files(dish="dish", WHITEREF_dish="white", DARKREF_dish="dark")
    user.drop({"dish.hdr": specim["dish.hdr"]})
    user.sees("dish.hdr needs exactly one data file")
    user.drop(cube_files(dish="dish"))
    user.sees("Drop its white and dark frames with it")
    user.drop(cube_files(dish="dish", dish_white="white"))
    user.sees("a white frame, but no dark frame")
    user.drop({**specim, "notes.txt": b"x"})
    user.sees("50.00%", "30.00%", "20.00%", "Not measured: notes.txt")
    expect(user.page.locator("img")).not_to_have_js_property("naturalWidth", 0)

    unsorted = cube_files(tray="dish", white="white", dark="dark")
    user.drop(unsorted)
    user.button("Cancel").click()
    user.sees("The measurement was cancelled.")
    expect(user.page.locator(".verdict")).to_have_count(0)
    user.drop(unsorted)
    user.button("Measure").click()
    expect(user.page.locator(".verdict .sample")).to_have_text("tray")
    assert [len(each["request"]["files"]) for each in line.records(lot="G-1")] == [6, 6]
    user.follow("Open the record")
    user.sees("Trail", "white.raw", "50.00%")


def test_a_good_cube_is_shown_beside_the_refusal_of_a_truncated_one(line, visit, cube_files):
    user = visit(line, "measure?task=grain")
    fill(user, Lot="G-2", Sample="both")
    files = {}
    for name in ("whole", "cut"):
        files |= cube_files(**{name: "dish", f"{name}_white": "white", f"{name}_dark": "dark"})
    user.drop({**files, "cut.raw": files["cut.raw"][:-100]})
    expect(user.button("No, keep them apart")).to_have_count(2)
    user.button("No, keep them apart").first.click()
    user.sees("Not measured: cut", "The header describes", "50.00%")
    expect(user.button("Try again")).to_have_count(0)
    assert [each["sample_id"] for each in line.records(lot="G-2")] == ["whole"]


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
