"""What the owner's account gives and raises. None of it needs Telethon."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from openarms.errors import Problem


class AccountError(Problem):
    """`lasting` means that trying again cannot help. `retry_after` is the wait that Telegram asked for."""

    def __init__(self, text: str, *, retry_after: float | None = None, lasting: bool = False) -> None:
        super().__init__(text)
        self.retry_after = retry_after
        self.lasting = lasting


class TopicGone(AccountError):
    def __init__(self, text: str = "That topic no longer exists.") -> None:
        super().__init__(text, lasting=True)


class LoggedOut(AccountError):
    def __init__(self, text: str) -> None:
        super().__init__(f"{text} Run: openarms telegram login", lasting=True)


class Refused(AccountError):
    """`reason` is Telegram's own name for the refusal, such as TOPIC_CLOSED."""

    def __init__(self, text: str, reason: str, *, lasting: bool) -> None:
        super().__init__(text, lasting=lasting)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class RemoteTopic:
    id: int
    title: str
    closed: bool


@dataclass(frozen=True, slots=True)
class RemoteMessage:
    id: int
    at: float
    sender: str
    from_person: bool
    text: str
    file: str  # The name of its media, or else the kind. Empty without any.


def wait_for(seconds: float) -> AccountError:
    return AccountError(
        f"Telegram asks your account to wait {math.ceil(seconds)} s before its next request.",
        retry_after=seconds,
    )


class FloodWait:
    """Telethon forgets a flood wait when updates are off, and a request sent during one can lengthen it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._until = -math.inf

    def start(self, seconds: float) -> None:
        self._until = max(self._until, self._clock() + seconds)

    def check(self) -> None:
        if (left := self._until - self._clock()) > 0:
            raise wait_for(left)
