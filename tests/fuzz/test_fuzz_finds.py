"""What the fuzzer has found, and a short seeded stand-in for it."""

import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from app.spectra.readers import read_spectra
from tests.fuzz.outcomes import check_outcome
from tests.spectra.readers.writers import SEEDS, omnic


def test_a_clock_that_was_never_set_gives_no_time():
    content = omnic()[:296] + struct.pack("<I", 131_072) + omnic()[300:]
    assert read_spectra(content)[0].measured_at is None
    check_outcome(content)


@settings(max_examples=400)
@given(
    seed=st.sampled_from(sorted(SEEDS.values())),
    edits=st.lists(
        st.tuples(st.integers(0, 700), st.integers(0, 4), st.binary(max_size=4)), max_size=3
    ),
)
def test_a_mutated_file_is_read_soundly_or_refused(seed, edits):
    for place, removed, added in edits:
        at = place % len(seed)
        seed = seed[:at] + added + seed[at + removed :]
    check_outcome(seed)
