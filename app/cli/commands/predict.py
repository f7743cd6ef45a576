import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    CovariateOption,
    DatabaseOption,
    JsonOption,
    StoreOption,
)
from app.cli.terminal import local_actor, print_table, say
from app.errors import InvalidInputError
from app.history.schema import open_database
from app.imaging.envi import is_header
from app.models.result import Reply
from app.models.store import ModelStore
from app.prediction.service import Answer, Service
from app.prediction.submission import Submission, all_described
from app.roles import Caller, Role
from app.spectra.given_fields import (
    ConflictRules,
    given_fields,
    parse_description,
    parse_on_conflict,
)
from app.spectra.readers import MAX_VALUES, read_files
from app.spectra.spectrum import Spectrum

command = typer.Typer()

CUBE_DATA = ("", ".raw", ".dat", ".img", ".bil", ".bip", ".bsq")

Text = Annotated[str | None, typer.Option(help="Replaces the file's own.")]
Unstated = Annotated[str | None, typer.Option(help="Where the file does not say.")]


def _for_cubes(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Cubes")


@command.command()
def predict(
    task: str,
    files: Annotated[list[Path], typer.Argument(help="Spectra, or the .hdr files of cubes.")],
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    version: Annotated[int | None, typer.Option(help="Instead of the serving one.")] = None,
    sample_id: Text = None,
    instrument_id: Text = None,
    lot: Text = None,
    product: Annotated[str | None, typer.Option(help="Whose specification applies.")] = None,
    claimed: Annotated[str | None, typer.Option(help="The material that it is said to be.")] = None,
    stream: Annotated[str | None, typer.Option(help="The stream that the scans belong to.")] = None,
    quantity: Unstated = None,
    axis_unit: Unstated = None,
    covariate: CovariateOption = None,
    on_conflict: Annotated[
        str | None, typer.Option(metavar="refuse|given|file", help="If a file contradicts these.")
    ] = None,
    white: Annotated[Path | None, _for_cubes("The white frame's .hdr.")] = None,
    dark: Annotated[Path | None, _for_cubes("The dark frame's .hdr.")] = None,
    map_path: Annotated[Path | None, _for_cubes("A .png or a folder for maps.", "--map")] = None,
    target: Annotated[str | None, _for_cubes("Which class target to map.")] = None,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Predict from files without a server. The results are kept in history, like any other."""
    models = ModelStore(store)
    models.versions(task)  # An unknown task is refused before a database is created.
    names = {"sample_id": sample_id, "instrument_id": instrument_id, "lot": lot}
    names |= {"product": product, "claimed": claimed, "stream": stream}
    fields = given_fields(covariate, **names, quantity=quantity, axis_unit=axis_unit)
    description = parse_description(fields, ())
    cubes = _are_cubes(files)
    if not cubes and (white or dark or map_path or target):
        raise InvalidInputError(
            "--white, --dark, --map and --target are for cubes only.",
            code="cube_options_for_spectra",
        )
    notes: list[str] = []
    spectra = []
    if not cubes:
        contents = ((path.read_bytes(), path.name) for path in files)
        read = read_files(contents, max_values=MAX_VALUES * len(files), notes=notes)
        spectra = all_described(read, description, ConflictRules(parse_on_conflict(on_conflict)))

    with open_database(database_url) as database, asyncio.Runner() as runner:
        service = Service(models, database, preload=False)
        caller = Caller(local_actor(), Role.ADMIN)

        def submit(spectra: list[Spectrum], cube: Any = None) -> Answer:
            submission = Submission(task, spectra, caller, "cli", version, cube=cube, notes=notes)
            return runner.run(service.predict_anew(lambda: submission))

        if cubes:
            from app.cli.cube_files import CubeArguments, predict_cubes

            given = CubeArguments(white, dark, map_path, target)
            model = service.model(task, version)
            return predict_cubes(submit, model, files, description, given, as_json=as_json)
        answer = submit(spectra)
    return typer.echo(answer.body) if as_json else _print(answer.reply)


def _are_cubes(files: list[Path]) -> bool:
    kinds = set()
    for path in files:
        with path.open("rb") as file:
            kinds.add(is_header(file.read(256)))
        if path.suffix.lower() in CUBE_DATA and path.with_suffix(".hdr").is_file():
            raise InvalidInputError(
                "{path} is a cube's data.",
                "Give its .hdr file instead.",
                code="cube_data_file",
                path=path,
            )
    if len(kinds) > 1:
        raise InvalidInputError(
            "Some of the files are cubes' headers and some are not.",
            "Give a cube by its .hdr file alone, and spectra in a command of their own.",
            code="cubes_and_spectra",
        )
    return True in kinds


def _print(reply: Reply) -> None:
    for note in reply.notes:
        say(note)
    names = [result.sample_id or f"#{index}" for index, result in enumerate(reply.results)]
    tables = {reply.model: list(zip(names, reply.results, strict=True))}
    for name, result in tables[reply.model]:
        if result.linked:
            tables.setdefault(result.linked.model, []).append((name, result.linked.result))
    for model, rows in tables.items():
        say(f"{model.task} version {model.version}, trained on {model.trained_on} spectra")
        targets = list({name: None for _, result in rows for name in result.predictions or ()})
        print_table(
            ["Sample", "Status", *targets, "Verdict"],
            [
                [name, result.status, *map(result.text, targets), result.verdict or "-"]
                for name, result in rows
            ],
        )
        shared = [each for each in rows[0][1].reasons if all(each in r.reasons for _, r in rows)]
        for reason in shared:
            say(f"{'Every scan' if len(rows) > 1 else rows[0][0]}: {reason}")
        for name, result in rows:
            for reason in result.reasons:
                if reason not in shared:
                    say(f"{name}: {reason}")
