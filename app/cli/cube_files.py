"""The part of `overtone predict` that takes cubes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import typer

from app.cli.terminal import plain
from app.durable import replacing
from app.errors import InvalidInputError
from app.imaging.cube_result import CubeResult
from app.imaging.envi import find_data_file
from app.imaging.frames import CubeFiles, without_frames
from app.models.model import Model
from app.prediction.cube_submission import CubeUpload, Part, check_description
from app.prediction.service import Answer
from app.spectra.spectrum import Spectrum
from app.text.names import storable


@dataclass(frozen=True)
class CubeArguments:
    """`map_path` may be a folder."""

    white: Path | None
    dark: Path | None
    map_path: Path | None
    target: str | None


def predict_cubes(
    submit: Callable[[list[Spectrum], CubeUpload], Answer],
    model: Model,
    headers: Sequence[Path],
    description: Spectrum,
    given: CubeArguments,
    *,
    as_json: bool,
) -> None:
    """Store and print each cube's result; as JSON, one a line."""
    check_description(description, model)
    white, dark = given.white, given.dark
    cubes = without_frames([CubeFiles.find(header, white, dark) for header in headers])
    maps = _map_paths(given.map_path, [files.header for files in cubes])
    for files, destination in zip(cubes, maps, strict=True):
        # Frames that merely lie beside the cube must not overrule what the user asked for.
        if description.quantity not in (None, "counts"):
            files = replace(files, white=white, dark=dark)
        elif model.manifest.quantity == "counts":
            files = replace(files, white=white)
        name = description.sample_id or storable(files.header.stem)
        named = msgspec.structs.replace(description, sample_id=name)
        with _opened(files) as parts:
            cube = CubeUpload(parts, named, given.target)
            answer = submit([named], cube)
        typer.echo(answer.body if as_json else _describe(cube.result, files))
        if destination:
            with replacing(destination) as staging:
                staging.write_bytes(cube.png)


@contextmanager
def _opened(files: CubeFiles) -> Iterator[dict[str, Part]]:
    with ExitStack() as stack, ThreadPoolExecutor(1) as hasher:
        parts = {}
        for prefix, header in (("", files.header), ("white_", files.white), ("dark_", files.dark)):
            if header:
                for name, path in (("header", header), ("data", find_data_file(header))):
                    file = stack.enter_context(path.open("rb"))
                    parts[prefix + name] = Part.hashed_by(hasher, file, path.name)
        yield parts


def _map_paths(path: Path | None, headers: Sequence[Path]) -> Sequence[Path | None]:
    if path is None:
        return [None] * len(headers)
    if not path.is_dir() and (path.suffix.lower() != ".png" or not path.parent.is_dir()):
        raise InvalidInputError(
            "A map cannot be written to {path!r}.",
            "Give --map a folder that exists, or a name in one that ends in .png.",
            code="bad_map_path",
            path=path,
        )
    paths = [path / f"{header.stem}.png" if path.is_dir() else path for header in headers]
    if len(set(paths)) < len(paths):
        raise InvalidInputError(
            "Several cubes would write the same map.",
            "Give --map a folder, and the cubes different names.",
            code="same_map",
        )
    return paths


def _describe(result: CubeResult, files: CubeFiles) -> str:
    model, cube = result.model, result.cube
    shares = [*result.fractions.items(), ("no known class", result.unknown_fraction)]
    width = max(len(name) for name, _ in shares)
    frames = " and ".join(path.name for path in (files.white, files.dark) if path)
    lines = [
        f"{result.sample_id}{' (simulated)' if cube.simulated else ''}: {result.status}",
        *result.reasons,
        f"{model.task} version {model.version}, trained on {model.trained_on} data",
        f"{cube.samples} x {cube.lines} pixels, {cube.bands} bands"
        + (f", corrected by {frames}" if frames else ""),
        f"{result.pixels.sample:,} pixels of sample; {result.masked_fraction:.1%} masked",
        *(f"  {name:<{width}}  {share:7.2%}" for name, share in shares),
        result.note,
    ]
    if found := result.adulteration:
        lines.append(f"Finding: {found.finding.replace('_', ' ')}. {found.summary}")
    if result.verdict:
        lines.append(f"Verdict: {result.verdict}")
    return "\n".join(map(plain, lines)) + "\n"
