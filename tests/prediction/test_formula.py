import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.prediction.formula import Formula


def exactly(**numbers):
    return {name: (number, number, number) for name, number in numbers.items()}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("100 * a / (100 - b)", 12.5),
        ("a - b - 1", -11),
        ("a / b / 2", 0.25),
        ("-a * -b + --1e1", 210),
        ("\uff08a\uff0bb\uff09\u00d7\uff12\u00f7\uff14", 15),
        ("(" * 200 + "a" + ")" * 200, 10),
    ],
)
def test_arithmetic_follows_the_usual_order(text, value):
    assert Formula(text)(exactly(a=10, b=20)) == (value, value, value)


def test_any_name_can_be_written():
    formula = Formula('总糖 / [crude fat (%)] + "ash-dry" + covariates.weight')
    assert formula.names == ["总糖", "crude fat (%)", "ash-dry", "covariates.weight"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a +",
        "(a",
        "a)",
        "a b",
        "2a",
        "a * 0,5",
        "a ** 2",
        "a^2",
        "f(a)",
        "()",
        "1e999 * a",
        "[a",
    ],
)
def test_what_is_not_arithmetic_is_refused(text):
    with pytest.raises(InvalidInputError, match="formula"):
        Formula(text)


def test_a_divisor_that_may_be_zero_gives_no_value():
    ratio = Formula("a / b")
    assert ratio({"a": (10, 9, 11), "b": (2, 1, 4)}) == (5, 2.25, 11)
    assert ratio({"a": (10, 9, 11), "b": (0.1, 0, 0.2)}) is None
    assert ratio({"a": (10, 9, 11), "b": (0.1, -0.1, 0.3)}) is None
    assert Formula("a * 1e300 * 1e300")(exactly(a=1)) is None


formulas = st.recursive(
    st.sampled_from(["a", "b", "c", "2", "0.5"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("-{}".format, inner)
    ),
    max_leaves=8,
)
inputs = st.tuples(st.floats(-50, 50), st.floats(0, 5), st.floats(-1, 1))


@given(formulas, st.fixed_dictionaries(dict.fromkeys("abc", inputs)))
def test_the_interval_holds_the_result_of_any_true_values_within_the_inputs(text, drawn):
    formula = Formula(text)
    found = formula({name: (x, x - half, x + half) for name, (x, half, _) in drawn.items()})
    if found is not None:
        true = {name: x + half * side for name, (x, half, side) in drawn.items()}
        assert found[1] <= formula(exactly(**true))[0] <= found[2]
        assert found[1] <= found[0] <= found[2]
