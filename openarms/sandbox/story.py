"""What the demo's scripted agents play: one card that takes two rounds, then two that come after it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Try:
    """One round of a scripted worker: what it claims, and the files that it really writes."""

    claim: str
    files: Callable[[], dict[str, str]]


@dataclass(frozen=True, slots=True)
class Task:
    title: str
    # In a title, this tells a scripted worker what a real PM means.
    keyword: str
    instructions: str
    deliverable: str
    tries: tuple[Try, ...]


@dataclass(frozen=True, slots=True)
class Story:
    topic: str
    request: str
    first: Task
    # These wait for the first one's merge, and then run side by side.
    then: tuple[Task, ...]
    # The scripted PM's reason for sending the first try back.
    complaint: str
