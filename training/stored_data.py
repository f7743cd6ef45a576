"""The data that a model folder keeps for `--extend`, as NumPy arrays and JSON."""

import io
import zipfile
from pathlib import Path

import msgspec
import numpy as np

from app.errors import BrokenModelError, NotFoundError
from app.models.manifest import CALIBRATION_FILE, TrainedOn
from app.spectra.spectrum import AxisUnit, Quantity
from training.data.dataset import Dataset, Target


class Description(msgspec.Struct):
    """What is not an array. `targets` are the fields of each `Target`, less its values."""

    axis_unit: AxisUnit
    quantity: Quantity
    sample_ids: tuple[str, ...]
    covariate_names: tuple[str, ...]
    trained_on: TrainedOn
    group_name: str | None
    targets: list[tuple[str, tuple[str, ...], str | None, str | None]]


def serialize(data: Dataset) -> bytes:
    description = Description(
        data.axis_unit,
        data.quantity,
        data.sample_ids,
        data.covariate_names,
        data.trained_on,
        data.group_name,
        [(each.name, each.classes, each.unit, each.pure_class) for each in data.targets],
    )
    file = io.BytesIO()
    np.savez(
        file,
        description=np.frombuffer(msgspec.json.encode(description), np.uint8),
        spectra=data.spectra.astype(np.float32),
        axis=data.axis,
        covariates=data.covariates.astype(np.float32),
        references=np.array([target.values for target in data.targets]),
        groups=data.groups,
        batches=np.zeros(0, np.intp) if data.batches is None else data.batches,
        additions=data.additions,
    )
    return file.getvalue()


def read_calibration(folder: Path) -> Dataset:
    """The data that the model in `folder` was trained on."""
    try:
        with np.load(
            io.BytesIO((folder / CALIBRATION_FILE).read_bytes()), allow_pickle=False
        ) as arrays:
            about = msgspec.json.decode(arrays["description"].tobytes(), type=Description)
            columns = zip(about.targets, arrays["references"], strict=True)
            return Dataset(
                spectra=arrays["spectra"].astype(np.float64),
                axis=arrays["axis"],
                axis_unit=about.axis_unit,
                quantity=about.quantity,
                sample_ids=about.sample_ids,
                groups=arrays["groups"],
                targets=tuple(Target(each[0], values, *each[1:]) for each, values in columns),
                covariates=arrays["covariates"].astype(np.float64),
                covariate_names=about.covariate_names,
                trained_on=about.trained_on,
                group_name=about.group_name,
                batches=arrays["batches"] if arrays["batches"].size else None,
                added_before=arrays["additions"],
            )
    except FileNotFoundError as error:
        raise NotFoundError(
            "Version {version} of {task} kept no calibration data, so it cannot be extended.",
            "Train once on its original table and the new one together, without --extend.",
            code="no_calibration_data",
            task=folder.parent.name,
            version=folder.name,
        ) from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, msgspec.DecodeError) as error:
        raise BrokenModelError(
            "The calibration data of {task} version {version} cannot be read.",
            "Restore the folder from a backup, or train on the original table again.",
            code="calibration_data_damaged",
            task=folder.parent.name,
            version=folder.name,
        ) from error
