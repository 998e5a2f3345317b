"""Phases and shots. Each task owns its targets, its scores and its tables."""

from jaxphase.systems.tasks.phases import PhaseTask
from jaxphase.systems.tasks.shots import ShotTask
from jaxphase.systems.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (PhaseTask(), ShotTask())}
__all__ = ["TASKS", "Task"]
