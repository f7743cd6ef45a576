"""overtone select: which unlabelled samples to send to the lab."""

from typing import Annotated

import typer

from app.cli.options import DEFAULT_STORE, JsonOption, StoreOption
from training.cli.options import DataArgument, GroupOption

command = typer.Typer()


@command.command()
def select(
    path: DataArgument,
    count: Annotated[int, typer.Option(min=1, help="How many samples the lab can analyse.")],
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Favour what its model does not cover yet.")
    ] = None,
    group: GroupOption = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Pick the unlabelled samples whose lab values would teach a model the most."""
    import msgspec

    from app.cli.terminal import plain, print_table
    from app.models.store import ModelStore
    from training.selection.lab_samples import pick_samples

    model = ModelStore(store).load(task) if task else None
    picks, notes = pick_samples(path, count, group=group, model=model)
    if as_json:
        typer.echo(msgspec.json.encode({"samples": picks, "notes": notes}))
        return
    print(plain("\n".join(notes)), end="\n\n")
    print_table(
        ["", "Sample", "Scans", "Why"],
        ([place, pick.sample_id, pick.scans, pick.reason] for place, pick in enumerate(picks, 1)),
    )
