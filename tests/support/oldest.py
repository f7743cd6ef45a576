"""Prints constraints that hold every direct dependency at its lower bound."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for wanted in map(Requirement, group):
        for bound in wanted.specifier:
            if bound.operator == ">=":
                print(f"{wanted.name}=={bound.version}")
