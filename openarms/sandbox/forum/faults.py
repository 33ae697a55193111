"""Failures on request. A call meets at most one fault, the earliest added that matches on arrival."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from .model import Json
from .refusals import Refusal, too_many_requests


@dataclass(frozen=True, slots=True)
class Fail:
    """Answer with a JSON error and do nothing. The description defaults to the usual one for the code."""

    code: int
    description: str | None = None
    retry_after: int | None = None

    def refusal(self) -> Refusal:
        if self.description is not None:
            return Refusal(self.code, self.description, self.retry_after)
        if self.code == HTTPStatus.TOO_MANY_REQUESTS and self.retry_after is not None:
            return too_many_requests(self.retry_after)
        return Refusal(self.code, HTTPStatus(self.code).phrase, self.retry_after)


@dataclass(frozen=True, slots=True)
class Garbage:
    """Answer with an HTML page, as a proxy in front of Telegram does, and do nothing."""

    status: int = 502


@dataclass(frozen=True, slots=True)
class Drop:
    """Close the connection without a reply."""

    after_effect: bool = False


@dataclass(frozen=True, slots=True)
class Hang:
    """Hold the request until its client leaves or the faults are cleared."""

    after_effect: bool = False


Fault = Fail | Garbage | Drop | Hang


@dataclass(eq=False, slots=True)
class _Rule:
    method: str
    fault: Fault
    times: int | None
    when: Callable[[Json], object] | None


class Faults:
    def __init__(self) -> None:
        self._rules: list[_Rule] = []
        self.cleared = asyncio.Event()

    def add(
        self,
        method: str,
        fault: Fault,
        times: int | None = 1,
        when: Callable[[Json], object] | None = None,
    ) -> None:
        """Spoil the next `times` calls of `method` whose parameters satisfy `when`; None is until cleared."""
        if times is not None and times < 1:
            raise ValueError("times must be at least 1, or None for until cleared")
        self._rules.append(_Rule(method.lower(), fault, times, when))

    def clear(self) -> None:
        """Remove every fault and let hanging calls go on."""
        self._rules.clear()
        self.cleared.set()
        self.cleared = asyncio.Event()

    def take(self, method: str, params: Json) -> Fault | None:
        for rule in self._rules:
            if rule.method == method.lower() and (rule.when is None or rule.when(params)):
                if rule.times is not None:
                    rule.times -= 1
                    if rule.times == 0:
                        self._rules.remove(rule)
                return rule.fault
        return None
