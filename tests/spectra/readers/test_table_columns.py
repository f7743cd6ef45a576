import numpy as np
import pytest

from app.errors import InvalidInputError
from app.spectra.readers import read_spectra

PAIRS = "908.1,0.41\n914.3,0.42\n920.5,0.4\n"
SEVERAL = "908.1,0.41,0.5\n914.3,0.42,0.6\n920.5,0.4,0.7\n"


def read(text):
    return read_spectra(text.encode(), "scan.txt")


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.replace(",", "\t"),
        PAIRS.replace(",", "  "),
        PAIRS.replace(",", ";").replace(".", ","),
        PAIRS.replace(",", " ").replace(".", ","),
        "x,y\n" + PAIRS,
        "V1,V2\n" + PAIRS + "# a comment\n; another\n",
        "Wavelength (nm) Absorbance\n" + PAIRS.replace(",", " "),
        "Export\nDate,2027-01-02\nRange,900,1700\n\nWavelength,Value\n" + PAIRS,
        "Pixel,Wavelength,Value\n0,908.1,0.41\n1,914.3,0.42\n2,920.5,0.4\n",
        "Value,Wavelength\n0.41,908.1\n0.42,914.3\n0.4,920.5\n",
        "nm,Value,Remarks\n908.1,0.41,\n914.3,0.42,noisy\n920.5,0.4,\n",
    ],
)
def test_pairs_are_one_spectrum_named_after_the_file(text):
    [spectrum] = read(text)
    assert spectrum.sample_id == "scan"
    assert spectrum.axis.tolist() == [908.1, 914.3, 920.5]
    assert spectrum.values.tolist() == [0.41, 0.42, 0.4]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (SEVERAL, [None, None]),
        (",a,b\n" + SEVERAL, ["a", "b"]),
        (",1,2\n" + SEVERAL, ["1", "2"]),
        ("Wavelength,2001,2002\n" + SEVERAL, ["2001", "2002"]),
        ("Band,PET,ABS\n" + SEVERAL, ["PET", "ABS"]),
        ("sample_id,a,b\nnm,Abs,Abs\n" + SEVERAL, ["a", "b"]),
        ("a,nm,b\n0.41,908.1,0.5\n0.42,914.3,0.6\n0.4,920.5,0.7\n", ["a", "b"]),
        (
            "nm,a,nm,b\n908.1,0.41,908.1,0.5\n914.3,0.42,914.3,0.6\n920.5,0.4,920.5,0.7\n",
            ["a", "b"],
        ),
    ],
)
def test_each_column_is_a_spectrum(text, names):
    spectra = read(text)
    assert [spectrum.sample_id for spectrum in spectra] == names
    assert [each.values.tolist() for each in spectra] == [[0.41, 0.42, 0.4], [0.5, 0.6, 0.7]]


def test_labelled_rows_above_and_below_are_lab_values():
    first, second = read(f"sample_id,a,b\nfat,1.5,NA\n{SEVERAL}lot,L1,L2\n")
    assert first.columns == {"sample_id": "a", "fat": "1.5", "lot": "L1"}
    assert (second.lot, "fat" in second.columns) == ("L2", False)


@pytest.mark.parametrize(
    ("caption", "level", "quantity"),
    [
        ("Absorbance (AU)", 0.4, "absorbance"),
        ("log(1/R)", 0.4, "absorbance"),
        ("Reflectance", 0.4, "reflectance"),
        ("Reflectance", 40, "reflectance_percent"),
        ("%T", 0.4, "transmittance_percent"),
        ("Reflectance (%)", 30_000, "counts"),
        ("Intensity", 30_000, "counts"),
        ("Intensity", 0.4, None),
        ("abs pellet", 0.4, None),
    ],
)
def test_a_caption_gives_the_quantity_unless_the_values_rule_it_out(caption, level, quantity):
    [spectrum] = read(f"Wavelength (µm),{caption}\n1.1,{level}\n1.102,{level}\n")
    assert (spectrum.quantity, spectrum.axis_unit) == (quantity, "nm")
    assert spectrum.axis.tolist() == [1100, 1102]


def test_numbered_samples_that_could_be_the_axis_are_told_by_smoothness():
    axis = np.arange(1100, 1140, 2)
    values = np.random.default_rng(0).random((12, 1)) + axis / 1000
    grid = np.block([[0, axis], [np.arange(2001, 2013)[:, None], values]])

    def text(grid):
        return "\n".join(",".join(map(str, row)) for row in grid).removeprefix("0.0")

    assert read(text(grid))[0].axis.tolist() == axis.tolist()
    assert read("wavelength" + text(grid))[0].axis.tolist() == axis.tolist()
    assert read("wavelength" + text(grid.T))[0].axis.tolist() == axis.tolist()
    with pytest.raises(InvalidInputError, match="could be the axis"):
        read(text(grid.T))


@pytest.mark.parametrize("axis", [np.arange(1100, 1200, 2), 908.1 + 6.2 * np.arange(50)])
@pytest.mark.parametrize("first_name", [1, 2001])
@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("corner", ["", "sample_id", "Wavelength"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_few_numbered_samples_are_not_taken_for_the_axis(
    axis, first_name, count, corner, transposed
):
    names = [str(first_name + number) for number in range(count)]
    values = np.random.default_rng(0).random((count, 1)) + axis / 1000
    rows = [[name, *row] for name, row in zip([corner, *names], [axis, *values], strict=True)]
    lines = zip(*rows, strict=True) if transposed else rows
    spectra = read("\n".join(",".join(map(str, line)) for line in lines))
    assert [spectrum.sample_id for spectrum in spectra] == names
    assert np.array_equal(spectra[0].axis, axis)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS + "926.7,\n", "Row 4, column 2 is empty"),
        (PAIRS + "92", "Row 4 .* has 1 cells"),
        (PAIRS + "oops,0.4\n932.9,0.4\n", "Row 4 has 'oops' in place of a wavelength"),
        ("nm,a\nNaN,0.4\n" + PAIRS, "Row 2.* 'NaN' is not a position"),
        ("nm,a\n" + PAIRS + PAIRS, "out of order"),
        ("nm,a,b\n908.1,0.41,\n914.3,0.42,\n", "Row 2, column 3 is empty"),
        (PAIRS.replace(".", ","), "could be decimal marks"),
    ],
)
def test_a_broken_column_is_refused(text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


def curves(count, axis):
    return np.round(0.4 + 0.1 * np.sin(axis / 90) + np.random.default_rng(0).random((count, 1)), 5)


def as_csv(rows, transposed):
    return "\n".join(",".join(map(str, row)) for row in (np.array(rows).T if transposed else rows))


@pytest.mark.parametrize("names", [("1001", "1002"), ("1001", "1500"), ("2301", "2302", "2305")])
@pytest.mark.parametrize("transposed", [False, True])
def test_samples_numbered_like_wavelengths_under_a_sample_id_corner(names, transposed):
    axis = 900 + 2 * np.arange(30)
    values = curves(len(names), axis) / 100 + np.sin(axis / 20)
    rows = [["sample_id", *axis], *([name, *row] for name, row in zip(names, values, strict=True))]
    spectra = read(as_csv(rows, transposed))
    assert [each.sample_id for each in spectra] == list(names)
    assert spectra[0].axis.tolist() == axis.tolist()


def test_numbered_samples_in_order_of_dose_are_not_the_axis_of_a_filter_instrument():
    rows = [["sample_id", 1200, 1450, 1940], *([1001 + n, n / 50, 0.4, 0.6] for n in range(30))]
    assert read(as_csv(rows, transposed=False))[0].axis.tolist() == [1200, 1450, 1940]


@pytest.mark.parametrize("point", [0, 1, 12, 29])
@pytest.mark.parametrize(("garbled", "count"), [("9O8.1", 1), ("#REF!", 1), ("oops", 6)])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_point_with_a_garbled_position_is_not_lost_as_a_lab_value(
    point, garbled, count, transposed
):
    axis = 908.1 + 6.25 * np.arange(30)
    headers = [garbled if at == point else position for at, position in enumerate(axis)]
    rows = [["sample_id", *headers], *([f"s{n}", *x] for n, x in enumerate(curves(count, axis)))]
    with pytest.raises(InvalidInputError, match=garbled):
        read(as_csv(rows, transposed))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_lab_value_of_the_spectrums_own_size_may_stand_beside_it(transposed):
    axis = 908.1 + 6.25 * np.arange(30)
    values = curves(8, axis)
    rows = [[f"s{n}", values[-1 - n, 0], *x] for n, x in enumerate(values)]
    spectra = read(as_csv([["sample_id", "water", *axis], *rows], transposed))
    assert spectra[0].columns["water"] == str(values[-1, 0])


def with_signals(header):
    rows = [f"{900 + n};{20_000 + n};{800 + n};{40_000 + n};0.4{n}" for n in range(3)]
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("header", "quantity"),
    [
        (
            "Wave;Sample;Dark;Reference;Absorbance\n[nm];[counts];[counts];[counts];[A.U]",
            "absorbance",
        ),
        (
            "Wave;Sample;Dark;Reference;Reflectance\n[nm];[counts];[counts];[counts];[%]",
            "reflectance_percent",
        ),
        ("Data:\nWvl;Rad. (Target);Norm. DN (Ref.);Rad. (Ref.);Reflect. [1.0]", "reflectance"),
        ("Wvl;Chan.#;Irrad. (Ref.);Irrad. (Target);Tgt./Ref. %", "reflectance_percent"),
        ("Wavelength;raw;dark;white;transmittance", "transmittance"),
        ("波长;样品;暗电流;白板;吸光度", "absorbance"),
        ("W;S;D;R;P", None),
    ],
)
def test_detector_signals_are_no_samples(header, quantity):
    [scan] = read(with_signals(header))
    assert (scan.sample_id, scan.quantity, scan.values[0]) == ("scan", quantity, 0.4)


def test_signals_without_a_result_are_counts():
    text = "nm,Dark,White,{}\n900,8,40000,20000{}\n902,9,40001,20001{}\n"
    [scan] = read(text.format("Sample", "", ""))
    assert (scan.sample_id, scan.quantity, scan.values[0]) == ("scan", "counts", 20_000)
    scans = read(text.format("rye,oats", ",9000", ",9001"))
    assert [(each.sample_id, each.quantity) for each in scans] == [
        ("rye", "counts"),
        ("oats", "counts"),
    ]


def test_samples_may_be_called_dark_and_white():
    assert [each.sample_id for each in read("nm,Dark,White\n" + SEVERAL)] == ["Dark", "White"]


@pytest.mark.parametrize(
    ("caption", "quantity"),
    [
        *(("A", "absorbance"), ("T", "transmittance"), ("Abs.", "absorbance"), ("[A.U]", None)),
        *(("Log(1/Reflectance)", "absorbance"), ("Spectrum", None), ("Intensity (a.u.)", None)),
    ],
)
def test_a_caption_is_no_name(caption, quantity):
    [scan] = read(f"Saved today,Sample 1\nnm,{caption}\n{PAIRS}")
    assert (scan.sample_id, scan.quantity) == ("scan", quantity)


def test_letters_over_several_columns_are_names():
    assert [each.sample_id for each in read("nm,A,R\n" + SEVERAL)] == ["A", "R"]


@pytest.mark.parametrize(
    ("above", "quantity"),
    [
        ("", None),
        ("Wavelength (µm)\n", None),
        (
            "X Units: micrometers\nY Units: Reflectance (percent)\nOwner: lab\nN: 30\nEnd\n",
            "reflectance_percent",
        ),
    ],
)
def test_micrometres_become_nanometres(above, quantity):
    [scan] = read(above + "".join(f"{1.1 + n / 100:.2f}\t{40 + n}.5\n" for n in range(30)))
    assert (scan.axis[[0, -1]].tolist(), scan.axis_unit, scan.quantity) == (
        [1100, 1390],
        "nm",
        quantity,
    )


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("lost", ["NaN", "n/a", "#DIV/0!", "about 1100"])
def test_a_lost_first_position_of_a_short_spectrum_is_not_dropped(lost, transposed):
    rows = [["sample_id", lost, 1110, 1120, 1130], ["a", 0.41, 0.42, 0.43, 0.44]]
    with pytest.raises(InvalidInputError, match=lost):
        read(as_csv(rows, transposed))


@pytest.mark.parametrize("transposed", [False, True])
def test_percent_signs_in_a_spectrum_give_its_scale(transposed):
    rows = [["Wavelength / reflectance", 1110, 1120, 1130], ["a", "1.5%", "1.6%", "1.25%"]]
    [scan] = read(as_csv(rows, transposed))
    assert (scan.values.tolist(), scan.quantity) == ([1.5, 1.6, 1.25], "reflectance_percent")
