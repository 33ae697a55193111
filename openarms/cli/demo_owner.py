"""Stands in for the person in `demo --once`: asks, taps Merge when it is offered, and notes what is said."""

import asyncio
import textwrap
from typing import Any

from openarms.core.model import Lane
from openarms.core.standing import Section
from openarms.errors import Problem
from openarms.home import Home
from openarms.plain_text import without_controls
from openarms.relay import client
from openarms.sandbox.forum import Forum

_LOOK_SECONDS = 0.05
_MERGE = "Merge"


class Owner:
    def __init__(self, forum: Forum, topic: int, home: Home) -> None:
        self._forum = forum
        self._topic = topic
        self._home = home
        self._tapped: set[int] = set()

    async def play(self, request: str) -> None:
        """Returns when every card is in Done."""
        self._forum.say(request, self._topic)
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if self._forum.pending_updates:
                continue
            # In this order, a card that waits for a tap has had its message sent.
            sections = {item["section"] for item in (await ask(self._home, "status.show"))["items"]}
            busy = any((await ask(self._home, "work.pending")).values())
            if busy or self._tap_merge():
                continue
            if not sections and (cards := (await ask(self._home, "board.list"))["cards"]):
                if all(card["lane"] == Lane.DONE for card in cards):
                    return
            elif sections and Section.WAITING_FOR_YOU not in sections:
                continue
            raise Problem("The work did not reach Done, and nothing more would happen without a person.")

    def _tap_merge(self) -> bool:
        for message in self._forum.messages(self._topic):
            if _MERGE in message.buttons and message.id not in self._tapped:
                self._tapped.add(message.id)
                self._forum.tap(message, _MERGE)
                return True
        return False

    def transcript(self) -> str:
        lines = []
        for message in self._forum.messages(self._topic):
            speaker = "Bot" if message.sender.is_bot else message.sender.first_name
            lines.append(f"{speaker}: " + textwrap.indent(message.text, "     ").lstrip())
            if message.id in self._tapped:
                lines.append(f"     [{_MERGE}] is tapped, by the demo in your place.")
        return without_controls(textwrap.indent("\n".join(lines), "  "))


async def ask(home: Home, method: str) -> Any:
    return await asyncio.to_thread(client.call, method, home=str(home.root))
