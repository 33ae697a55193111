"""Tells subscribers what has been committed, and nothing that has not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from openarms.core.actions import Action
from openarms.core.state import State
from openarms.core.step import Logged


@dataclass(frozen=True, slots=True)
class Commit:
    log: list[Logged]
    # Each table's `written` holds what this commit changed.
    changes: State
    actions: dict[str, Action]


Subscriber = Callable[[Commit], None]


class Broker:
    """Subscribers are called in the engine's task, so they take note and return."""

    def __init__(self) -> None:
        self._subscribers: list[Subscriber] = []

    @contextmanager
    def subscribe(self, subscriber: Subscriber) -> Iterator[None]:
        self._subscribers.append(subscriber)
        try:
            yield
        finally:
            self._subscribers.remove(subscriber)

    def publish(self, commit: Commit) -> None:
        for subscriber in self._subscribers:
            subscriber(commit)
