"""Which correction applies to an instrument, and how: before the graph, and after it."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Literal, Self, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel, ConfigDict
from sqlalchemy import Connection

from app.errors import excerpt
from app.history.records import Record
from app.history.settings import Setting, current_settings, setting_version
from app.models.doubt import doubt_of, unwidened_at_rates, widened, widened_at_rates
from app.models.graph import Outputs
from app.models.manifest import DEVIATION_OUTPUT, DIAGNOSTICS_OUTPUT
from app.models.targets import half_width_output
from app.spectra.spectrum import Floats
from app.text.names import name_key

# The kinds of setting. A decision belongs to an instrument, and a correction to one model too.
DECISION = "instrument"
CORRECTION = "correction"

Rule = TypeVar("Rule")


@dataclass(frozen=True)
class Versioned(Generic[Rule]):
    version: int
    rule: Rule


@dataclass(frozen=True)
class LinearMap:
    """y = banded(x) + offset + ((x - centre) @ basis) @ loadings.

    `band` is [window, points], `basis` [points, rank] and `loadings` [rank, points].
    """

    band: Floats
    offset: Floats
    centre: Floats
    basis: Floats
    loadings: Floats

    def __call__(self, spectra: Floats) -> Floats:
        # In float64, so that a spectrum's result does not depend on the batch that it came in.
        x = spectra.astype(np.float64)
        whole = (x - self.centre) @ self.basis @ self.loadings
        moved: Floats = banded(x, self.band) + self.offset + whole
        return moved


def windows(spectra: Floats, reach: int) -> Floats:
    """[n, points, window]; the ends are repeated. np.pad would double the time for one scan."""
    points = spectra.shape[1]
    padded = spectra.take(np.arange(-reach, points + reach), axis=1, mode="clip")
    return sliding_window_view(padded, 2 * reach + 1, axis=1)


def banded(spectra: Floats, band: Floats) -> Floats:
    """Each point as the sum of its neighbours, weighted by `band` [window, points]."""
    moved: Floats = np.einsum("npw,wp->np", windows(spectra, len(band) // 2), band)
    return moved


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, protected_namespaces=())


class PackedArray(Stored):
    """Little-endian float32 in row order, as base64."""

    shape: tuple[int, ...]
    data: str

    @classmethod
    def of(cls, array: Floats) -> Self:
        return cls(shape=array.shape, data=base64.b64encode(array.astype("<f4").tobytes()).decode())

    def unpack(self) -> Floats:
        values = np.frombuffer(base64.b64decode(self.data), "<f4")
        return values.reshape(self.shape).astype(np.float64)


class TransferError(Stored):
    """How far one target's results lie from the reference instrument's, as a root mean square.

    `after` is found by leaving each sample out, and 95% of those differences are within `margin`.
    `growth` is what the graph adds to a half width for each unit of doubt. A model that
    has a rate for each check instead has those in `widening`, in the order of its checks.
    """

    before: float = 0.0
    after: float = 0.0
    margin: float = 0.0
    growth: float = 0.0
    widening: list[float] = []

    def half_widths(self, given: Floats, scores: Floats, allowed_scores: Floats) -> Floats:
        """Undo the widening for `scores`, add the margin, and widen for `allowed_scores`."""
        if self.widening:
            own = unwidened_at_rates(given, scores, self.widening)
            return widened_at_rates(np.hypot(own, self.margin), allowed_scores, self.widening)
        own = np.maximum(widened(given, 1 / doubt_of(scores), self.growth), 0)
        return widened(np.hypot(own, self.margin), doubt_of(allowed_scores), self.growth)


class SpectralTransfer(Stored):
    """A transfer, and how this instrument's ordinary spectra look to the model after it.

    Two instruments never share their noise, so each check's score is divided by its allowance
    (in the manifest's order), and the deviation by `deviation_allowance`.
    """

    arrays: dict[str, PackedArray]
    samples: int
    left_out: list[str] = []
    rejected: list[str] = []  # Those of `left_out` whose reference scan the model rejected.
    errors: dict[str, TransferError]
    class_targets: list[str] = []
    allowances: list[tuple[str, float]]
    deviation_allowance: float

    @cached_property
    def apply(self) -> LinearMap:
        return LinearMap(**{name: packed.unpack() for name, packed in self.arrays.items()})

    @cached_property
    def _divisors(self) -> Floats:
        return np.array([allowance for _, allowance in self.allowances], np.float32)

    def allow_for(self, outputs: Outputs) -> Outputs:
        """Rescale the checks, and replace the widening that they caused by the measured margin."""
        scores = outputs[DIAGNOSTICS_OUTPUT] / self._divisors
        allowed = outputs | {
            DIAGNOSTICS_OUTPUT: scores,
            DEVIATION_OUTPUT: outputs[DEVIATION_OUTPUT] / self.deviation_allowance,
        }
        for target, error in self.errors.items():
            half = half_width_output(target)
            allowed[half] = error.half_widths(outputs[half], outputs[DIAGNOSTICS_OUTPUT], scores)
        for target in self.class_targets:
            odds = outputs[target] / outputs[target].max(axis=1, keepdims=True)
            odds **= (doubt_of(outputs[DIAGNOSTICS_OUTPUT]) / doubt_of(scores))[:, None]
            allowed[target] = odds / odds.sum(axis=1, keepdims=True)
        return allowed


class Adjustment(Stored):
    """value = intercept + slope * predicted, fitted to `samples` lab values.

    They scatter about the line by `scatter`, and 95% of them within `margin`. The line is best
    known at `centre`; `slope_margin` is the half width of the slope's 95% interval.
    `before` and `after` are the RMSEP on those samples without the line, and cross-validated.
    """

    slope: float = 1.0
    intercept: float = 0.0
    samples: int = 1
    scatter: float = 0.0
    margin: float = 0.0
    centre: float = 0.0
    slope_margin: float = 0.0
    before: float | None = None
    after: float | None = None

    def widen(self, predicted: Floats, half_widths: Floats) -> Floats:
        own = np.maximum(abs(self.slope) * half_widths, self.margin)
        line = np.hypot(
            self.margin / self.samples**0.5, self.slope_margin * (predicted - self.centre)
        )
        widened: Floats = np.hypot(own, line)
        return widened


class LeftOutSample(Stored):
    """A sample that a correction was not fitted to. With no `sample_id`, it is the whole target."""

    sample_id: str | None = None
    target: str | None = None
    cause: str


class Correction(Stored):
    """One instrument's correction for the model with the hash `model_sha256`.

    With neither a transfer nor adjustments, it says that the instrument is known and needs none.
    The last fields say what it was derived from, so that it can be refitted for another model:
    the stored `transfer_samples`, and the `lab_values` of scans on this instrument, or on the
    instrument that it was made like where it `borrows` that one's adjustments. A refit keeps
    the version of the correction that a person derived as its `origin`.

    Format 1 is from before instruments had decisions.
    """

    format_version: Literal[1, 2] = 2
    model_version: int
    model_sha256: str
    transfer: SpectralTransfer | None = None
    adjustments: dict[str, Adjustment] = {}
    reference_instrument_id: str | None = None
    transfer_samples: int | None = None
    lab_values: list[int] = []
    left_out: list[LeftOutSample] = []
    borrows: bool = False
    origin: int | None = None

    @property
    def changes_nothing(self) -> bool:
        return self.transfer is None and not self.adjustments

    def before(self, spectra: Floats) -> Floats:
        """Aligned float32 spectra [n, points], as the calibration's instrument would give them."""
        if self.transfer is None:
            return spectra
        # A wild spectrum may overflow to infinity, and is then rejected.
        with np.errstate(over="ignore"):
            return self.transfer.apply(spectra).astype(np.float32)

    def after(self, outputs: Outputs) -> Outputs:
        """The graph's outputs for those spectra, corrected. `outputs` is left as it is."""
        with np.errstate(over="ignore", invalid="ignore"):
            corrected = self.transfer.allow_for(outputs) if self.transfer else dict(outputs)
            for target, line in self.adjustments.items():
                half = half_width_output(target)
                corrected[half] = line.widen(outputs[target], corrected[half])
                corrected[target] = line.intercept + line.slope * outputs[target]
        return corrected

    def standard_error(self, target: str, validated: float) -> float:
        """The error to expect on this instrument, given the model's `validated` one."""
        error = validated
        if self.transfer and target in self.transfer.errors:
            error = float(np.hypot(error, self.transfer.errors[target].after))
        if line := self.adjustments.get(target):
            error = max(abs(line.slope) * error, line.scatter) * (1 + 1 / line.samples) ** 0.5
        return error


class Decision(Stored):
    """What holds for an instrument, whichever version serves. It is stored under the name's key.

    `origin` is the version of the correction that it rests on.
    """

    instrument_id: str
    state: Literal["as_is", "corrected", "retired"]
    origin: int | None = None


@dataclass(frozen=True)
class Instruments:
    """A task's corrections, by the model's SHA-256 and the key of the instrument's name.

    Where `restricted`, an instrument without one is `suspect` at best. A retired one always is.
    """

    corrections: Mapping[tuple[str, str], Versioned[Correction]] = field(default_factory=dict)
    retired: frozenset[str] = frozenset()
    restricted: bool = False

    @classmethod
    def of(cls, settings: Iterable[Setting]) -> Self:
        """From one task's settings, of any kinds."""
        corrections, retired, restricted = {}, set(), False
        for each in sorted(settings, key=lambda each: each.version):
            if each.kind == CORRECTION:
                correction = Correction.model_validate(each.body)
                corrections[each.model, name_key(each.name)] = Versioned(each.version, correction)
                restricted |= correction.format_version == 1
            elif each.kind == DECISION and Decision.model_validate(each.body).state == "retired":
                retired.add(each.name)
            elif each.kind == DECISION:
                restricted = True
        return cls(corrections, frozenset(retired), restricted)

    def __bool__(self) -> bool:
        return bool(self.corrections or self.retired or self.restricted)

    def correction(self, sha256: str, instrument_id: str | None) -> Versioned[Correction] | None:
        return self.corrections.get((sha256, name_key(instrument_id or "")))

    def doubt(self, sha256: str, instrument_id: str | None) -> str | None:
        """The reason why this instrument's results are `suspect` at best, if they are."""
        key = name_key(instrument_id or "")
        if (sha256, key) in self.corrections or not (self.restricted or key in self.retired):
            return None
        if not key:
            return (
                "This task corrects for each instrument, but the spectrum names none. "
                "Send its instrument_id."
            )
        if key in self.retired:
            return (
                f"The instrument {excerpt(instrument_id)} is retired. "
                "Check the id, or have the instrument registered again."
            )
        return (
            "This task corrects for each instrument, and has no correction for "
            f"{excerpt(instrument_id)} under this model. "
            "Check the id, or have the instrument standardised."
        )


def instruments_of_record(connection: Connection, record: Record) -> Instruments:
    """As much of the instruments' settings as applied to a stored record."""
    task, applied = record.model.task, record.result.correction
    if applied is not None:
        setting = setting_version(connection, CORRECTION, task, applied)
        return Instruments.of([setting] if setting else [])
    then = Instruments.of(
        each
        for kind in (DECISION, CORRECTION)
        for each in current_settings(connection, record.received_at, kind=kind, task=task)
    )
    return Instruments({}, then.retired, then.restricted)


def retired_instruments(connection: Connection, task: str) -> frozenset[str]:
    """The keys of their names."""
    return Instruments.of(current_settings(connection, kind=DECISION, task=task)).retired
