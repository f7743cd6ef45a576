"""The five tasks that can be simulated."""

from app.errors import NotFoundError, excerpt
from training.simulation.description import Description
from training.simulation.tasks import guzheng, indigo, starch, tobacco, wool

DESCRIPTIONS: dict[str, Description] = {
    task.DESCRIPTION.name: task.DESCRIPTION for task in (wool, starch, tobacco, indigo, guzheng)
}


def find_description(task: str) -> Description:
    if task not in DESCRIPTIONS:
        raise NotFoundError(
            f"There is no simulation of {excerpt(task)}.",
            f"Choose one of {', '.join(DESCRIPTIONS)}.",
        )
    return DESCRIPTIONS[task]
