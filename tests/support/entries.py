"""History entries made without a model."""

import numpy as np

from app.history.ids import new_ids
from app.history.writing import Entry, spectrum_rows
from app.models.result import ModelIdentity, Result
from app.spectra.spectrum import Spectrum


def entry(task="corn", status="ok", verdict=None, *, claim=None, revision=None, **spectrum):
    """One record, whose id is also the reply."""
    now, (record_id,) = new_ids(1)
    result = Result(
        id=record_id, status=status, verdict=verdict, reasons=[], predictions=None, diagnostics={}
    )
    model = ModelIdentity(task, "1", "0" * 64, "measured")
    sent = Spectrum(**{"values": np.array([0.1, 0.2]), **spectrum})
    rows, _ = spectrum_rows(now, model, "test", "json", [sent], [result])
    return Entry(rows, record_id.encode(), revision, claim)
