from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.history.lab_values import list_lab_values
from app.history.schema import open_database
from app.quality.upkeep import catch_up
from app.spectra.spectrum import Spectrum
from tests.quality.plant import Plant, hours
from tests.support.calibrations import scan

SCANS = st.tuples(
    st.sampled_from(["7", "007", "7-2"]),
    st.sampled_from([None, "A", "b"]),
    st.sampled_from(["line-1", "line-2"]),
    st.booleans(),
)
VALUES = st.tuples(
    st.sampled_from([12.0, 12.5]),
    st.sampled_from([None, "a", "B"]),
    st.sampled_from([None, 0.5, 5]),
)
HOURS = [0.7, 0.3, 0, 5, 5.2, 30]  # The first three regroup as they arrive.


def outcome(store, folder, steps):
    """What counts, and what waits, after these scans (some of them then voided) and values."""
    with open_database(f"sqlite:///{folder}/history.db") as database:
        plant, ids = Plant(store, database), {}
        for kind, number, fields in steps:
            if kind == "value":
                value, lot, hour = fields
                plant.lab_value(value, "7", lot=lot, measured_at=hour and hours(hour))
            elif number not in ids:
                name, lot, line, _ = fields
                names = {"sample_id": name, "lot": lot, "instrument_id": line}
                sent = Spectrum(scan(seed=number), measured_at=hours(HOURS[number]), **names)
                ids[number] = plant.measure(sent)[0].id
            else:
                plant.void(ids[number])
            catch_up(plant)
        values = plant.read(list_lab_values, limit=99).items
        return (
            sorted((p.measured_at, p.reference, p.predicted) for p in plant.chart().points),
            {(v.value, v.lot, v.measured_at) for v in values if v.state == "unmatched"},
            [alarm.onset for alarm in sorted(plant.alarms("open"), key=lambda each: each.onset)],
        )


@settings(max_examples=8, suppress_health_check=list(HealthCheck), derandomize=True, deadline=None)
@given(
    st.lists(SCANS, min_size=2, max_size=6), st.sets(VALUES, min_size=1, max_size=3), st.randoms()
)
def test_the_order_of_scans_values_and_voids_decides_nothing(
    trained_store, tmp_path_factory, scans, values, random
):
    steps = [("scan", number, each) for number, each in enumerate(scans)]
    steps += [step for step in steps[::2] if step[2][3]]
    steps += [("value", 0, each) for each in sorted(values, key=str)]
    one, other = (
        outcome(trained_store, tmp_path_factory.mktemp("order"), order)
        for order in (steps, random.sample(steps, len(steps)))
    )
    assert one == other
