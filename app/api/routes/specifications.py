"""A task's settings: its products' specifications, its calculated values and its routes."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.api.changes import SettingChange, ValueTask, example
from app.api.dependencies import MAX_VERSION, Admin, Anyone, TaskName, TheService
from app.prediction.calculated import CalculatedValue
from app.prediction.specification import Specification
from app.quality.calculated_values import (
    CalculatedValues,
    get_calculated,
    set_calculated,
    withdraw_calculated,
)
from app.quality.material_routes import Routing, get_routing, set_routing
from app.quality.specifications import (
    Products,
    SpecificationInForce,
    get_specification,
    list_products,
    set_specification,
)

router = APIRouter(prefix="/api/v1/tasks/{task}", tags=["specifications"])

NamedVersion = Annotated[
    int | None, Query(ge=1, le=MAX_VERSION, description="One that a result names.")
]


class ProductChange(SettingChange):
    product: str | None = Field(default=None, description="Null for the task's own.")


class NewSpecification(ProductChange, Specification):
    model_config = example(limits={"nicotine": {"high": 3.0}}, reason="The customer's limit.")


class NewCalculatedValue(SettingChange, CalculatedValue):
    model_config = example(
        name="nicotine_g_kg", formula="10 * nicotine", unit="g/kg", reason="For the label."
    )


class CalculatedWithdrawal(SettingChange):
    model_config = example(name="nicotine_g_kg", reason="No longer on the label.")

    name: str


class NewRouting(SettingChange):
    model_config = example(routes={"wheat": "wheat-protein"}, reason="Intake gets its protein.")

    routes: dict[str, str] = Field(max_length=10_000, description="A task for each material.")


@router.get("/specification")
def read_specification(
    task: TaskName,
    service: TheService,
    caller: Anyone,
    product: str | None = None,
    version: NamedVersion = None,
) -> SpecificationInForce:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_specification(connection, task, version, product=product)


@router.put("/specification")
def put_specification(
    task: ValueTask, body: NewSpecification, service: TheService, caller: Admin
) -> SpecificationInForce:
    """Replace the whole specification. Results already given keep their verdicts."""
    return set_specification(
        service, body.by(caller), task, body, product=body.product, based_on=body.based_on
    )


@router.post("/specification/withdraw")
def withdraw_specification(
    task: TaskName, body: ProductChange, service: TheService, caller: Admin
) -> SpecificationInForce:
    return set_specification(
        service, body.by(caller), task, None, product=body.product, based_on=body.based_on
    )


@router.get("/products")
def read_products(task: TaskName, service: TheService, caller: Anyone) -> Products:
    """Each product that has a specification."""
    service.store.versions(task)
    with service.database.read() as connection:
        return list_products(connection, task)


@router.get("/calculated")
def read_calculated(
    task: TaskName, service: TheService, caller: Anyone, version: NamedVersion = None
) -> CalculatedValues:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_calculated(connection, task, version)


@router.put("/calculated")
def put_calculated(
    task: ValueTask, body: NewCalculatedValue, service: TheService, caller: Admin
) -> CalculatedValues:
    """Add a calculated value, or replace the one of that name."""
    return set_calculated(service, body.by(caller), task, body, based_on=body.based_on)


@router.post("/calculated/withdraw")
def post_calculated_withdrawal(
    task: ValueTask, body: CalculatedWithdrawal, service: TheService, caller: Admin
) -> CalculatedValues:
    return withdraw_calculated(service, body.by(caller), task, body.name, based_on=body.based_on)


@router.get("/routing")
def read_routing(task: TaskName, service: TheService, caller: Anyone) -> Routing:
    service.store.versions(task)
    with service.database.read() as connection:
        return get_routing(connection, task)


@router.put("/routing")
def put_routing(task: TaskName, body: NewRouting, service: TheService, caller: Admin) -> Routing:
    """Replace all of an identity task's routes to the calibrations of its materials."""
    return set_routing(service, body.by(caller), task, body.routes, based_on=body.based_on)
