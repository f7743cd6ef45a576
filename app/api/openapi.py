"""Completes the OpenAPI document with what FastAPI cannot see: msgspec types, keys, problems."""

from functools import cache
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app.api.problems import Problem, problem_media_type
from app.api.server.gateway import PUBLIC
from app.models.card import example_request
from app.prediction.service import Service

REFERENCE = "#/components/schemas/{name}"
# Gathered as the routes are declared.
_components: dict[str, Any] = {}


def schema_of(kind: object) -> dict[str, Any]:
    """The schema of a msgspec type, for a route's `openapi_extra` or `responses`."""
    (schema,), components = msgspec.json.schema_components([kind], ref_template=REFERENCE)
    _components.update(components)
    return schema


def json_response(kind: object) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that answers with this msgspec type."""
    return {200: {"content": {"application/json": {"schema": schema_of(kind)}}}}


def document(api: FastAPI, service: Service) -> None:
    @cache
    def generated() -> dict[str, Any]:
        spec = get_openapi(
            title=api.title, summary=api.summary, version=api.version, routes=api.routes
        )
        _add_components(spec)
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                _add_problems(operation, problem_media_type(path))
                if not PUBLIC.fullmatch(path):
                    operation["security"] = [{"key": []}, {}]
        return spec

    def current() -> dict[str, Any]:
        _add_examples(generated(), service)
        return generated()

    api.openapi = current  # type: ignore[method-assign]


def _add_components(spec: dict[str, Any]) -> None:
    components = spec.setdefault("components", {})
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schemas = components.setdefault("schemas", {})
    schemas |= {**_components, "Problem": Problem.model_json_schema()}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)


def _add_problems(operation: dict[str, Any], media_type: str) -> None:
    content = {media_type: {"schema": {"$ref": REFERENCE.format(name="Problem")}}}
    responses = operation["responses"]
    responses.pop("422", None)
    responses["4XX"] = {"description": "Refused: the cause and the fix.", "content": content}
    responses.setdefault("503", {"description": "Not now: see Retry-After.", "content": content})


def _add_examples(spec: dict[str, Any], service: Service) -> None:
    """A body for each task that is serving, since only a model knows what it takes."""
    models = {task: lane.model for task, lane in service.catalogue.serving.items()}
    operation = spec["paths"]["/api/v1/tasks/{task}/predict"]["post"]
    operation["requestBody"]["content"]["application/json"]["examples"] = {
        task: {"summary": f"For the task {task}", "value": example_request(model)}
        for task, model in models.items()
    }
    parameter = next(each for each in operation["parameters"] if each["name"] == "task")
    parameter["examples"] = {task: {"value": task} for task in models}
