"""What a task is trained with when the command does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from app.models.manifest import Manifest
from app.models.store import ModelStore
from app.spectra.spectrum import Quantity
from training.data.table_layout import Layout
from training.data.targets import Grading, Kind


@dataclass(frozen=True)
class Task:
    """`network` is the recipe of a named task's paper, and `last_recipe` its serving model's."""

    network: str | None = None
    targets: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    covariates: tuple[str, ...] = ()
    quantity: Quantity | None = None
    group: str | None = None
    pure_class: str | None = None
    grading: Grading | None = None
    last_recipe: str | None = None

    @property
    def recipe(self) -> str:
        """The paper's network alone is trained only when the command names it."""
        if self.last_recipe and self.last_recipe not in (self.network, "imported"):
            return self.last_recipe
        return f"auto+{self.network}" if self.network else "auto"

    def complete(self, given: Layout, *, covariates: bool = True) -> Layout:
        """`given`, with this task's defaults for whatever it leaves out."""
        return replace(
            given,
            targets=given.targets or self.targets,
            covariates=given.covariates or (self.covariates if covariates else ()),
            grading=self.grading,
            usual_group=self.group,
            usual_quantity=self.quantity,
            usual_units=self.units,
            usual_kinds=self.kinds,
            usual_pure_class=self.pure_class,
        )


ANALYTES = ("total_sugar", "nicotine", "chloride")
# A header of these words alone is the wool's share, unlike `polyester_percent` or `wool_micron`.
WOOL_WORDS = r"wool|羊毛|含量|比例|percent(?:age)?|pct|content|share|fraction|ratio|blend|wt|of|in"
WOOL_GRADES = Grading("grade", WOOL_WORDS, ("low", "medium", "high"), (30, 60))

TASKS = {
    "wool": Task("attention-unet", ("grade",), quantity="absorbance", grading=WOOL_GRADES),
    "starch": Task(
        "camm-cnn",
        ("starch",),
        kinds={"starch": "class"},
        quantity="reflectance",
        pure_class="lotus_root",
    ),
    "tobacco": Task("cnnr", ANALYTES, units=dict.fromkeys(ANALYTES, "%"), quantity="absorbance"),
    "indigo": Task(
        "vtarnet",
        ("indigo",),
        units={"indigo": "g/kg"},
        covariates=("temperature",),
        quantity="absorbance",
    ),
    "guzheng": Task("kpca-cnn", ("grade",), kinds={"grade": "class"}, quantity="absorbance"),
}


def find_task(name: str | None, store: ModelStore | None = None) -> Task:
    """A task is trained again as its serving model was, unless that is one of the five demos."""
    task = TASKS.get(name or "", Task())
    if name and store and name in store.tasks():
        serving = store.manifest(name)
        if name not in TASKS or serving.trained_on == "measured":
            return _like(serving, task)
    return task


def _like(model: Manifest, task: Task) -> Task:
    values, classes = model.value_targets, model.class_targets
    kinds: dict[str, Kind] = {target.name: "number" for target in values}
    if not task.grading:  # A grade may come as percentages this time.
        kinds |= {target.name: "class" for target in model.targets if target.name not in kinds}
    return replace(
        task,
        last_recipe=model.recipe,
        targets=tuple(target.name for target in model.targets),
        units={**task.units, **{target.name: target.unit for target in values if target.unit}},
        kinds=kinds,
        covariates=tuple(covariate.name for covariate in model.covariates),
        quantity=None if model.quantity == "unspecified" else model.quantity,
        group=model.data.group,
        pure_class=next((each.pure_class for each in classes if each.pure_class), task.pure_class),
    )
