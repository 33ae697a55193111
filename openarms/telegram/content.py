"""What a message holds at the moment when it is sent."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from telegram import MessageEntity

from openarms.core import schedules, standing
from openarms.core.actions import SendAnswer, SendNotice, SendView
from openarms.core.card import Card
from openarms.core.model import Actor
from openarms.core.notices import Button, Command, Notice, Verb, View
from openarms.core.state import State
from openarms.core.step import Refusal
from openarms.errors import Problem
from openarms.runtime import history
from openarms.runtime.engine import Engine
from openarms.telegram import markdown
from openarms.telegram.markdown import Rich
from openarms.wording import Wording, cards, status, views

# The Bot API takes uploads of up to 50 MB.
MAX_PATCH_BYTES = 49_000_000
# An answer that needs more messages than this goes as a file, with its opening as the caption.
MAX_PARTS = 3
_BRIEF, _OPENING, _RENDERED_AT_MOST = 4096, 900, 40_000
# These ask for a decision or tell of a setback, so they show the whole card.
_DECISIONS = (Notice.DECISION_NEEDED, Notice.CHECKS_NEED_APPROVAL, Notice.VERDICT_PENDING)
_WITH_THE_CARD = (*_DECISIONS, Notice.MERGE_SENT_BACK)
WITH_ITS_BUTTONS = (*_WITH_THE_CARD, Notice.CARD_STOPPED, Notice.PM_STOPPED_CARD)
_SEAT_BUTTONS = 10


@dataclass(frozen=True, slots=True)
class Content:
    rich: Rich
    buttons: tuple[Button, ...] = ()
    # The card on which a reply to the message is feedback.
    card: str | None = None
    # A file's name and bytes. The text is then its caption.
    file: tuple[str, bytes | Path] | None = None
    photo: bytes | None = None
    silent: bool = False


def _plain(
    text: str,
    buttons: tuple[Button, ...] = (),
    card: str | None = None,
    file: tuple[str, bytes] | None = None,
) -> Content:
    return Content(Rich(text), buttons, card, file)


def styled(text: str, style: str) -> Rich:
    return Rich(text, (MessageEntity(style, 0, markdown.size(Rich(text))),))


def of_card(wording: Wording, state: State, card: Card, troubles: dict[str, standing.Standing]) -> Content:
    at = standing.of(state, card, troubles) if card.open else None
    return _plain(cards.text(wording, card, at), standing.buttons(state, card), card.id)


class Composer:
    def __init__(
        self, engine: Engine, wording: Wording, patch: Callable[[Card, int], Awaitable[bytes | None]]
    ) -> None:
        self._engine = engine
        self._wording = wording
        self._patch = patch

    async def compose(self, action: SendAnswer | SendNotice | SendView) -> Content | None:
        """None if there is no longer anything to say."""
        if isinstance(action, SendView):
            return await self._view(action)
        if isinstance(action, SendNotice):
            return self.notice(action)
        is_long = len(action.text) > _BRIEF
        return await asyncio.to_thread(self._answer, action) if is_long else self._answer(action)

    def brief(self, action: SendAnswer | SendNotice) -> Content | None:
        """What might share a message with something else."""
        if isinstance(action, SendNotice):
            return self.notice(action)
        return self._answer(action) if len(action.text) <= _BRIEF else None

    def _answer(self, action: SendAnswer) -> Content:
        heading = Rich(self._wording.notice(action.heading, {"seat": action.seat}) if action.heading else "")
        # Of one that goes as a file, only the opening is shown.
        text = action.text[: _RENDERED_AT_MOST + 1]
        rich = markdown.join([heading, Rich(text) if action.plain else markdown.render(text)], "\n")
        if len(text) <= _RENDERED_AT_MOST and len(markdown.split(rich)) <= MAX_PARTS:
            return Content(rich, silent=action.silent)
        caption = markdown.join(
            [markdown.opening(rich, _OPENING), Rich(self._wording.say("send", "in_file"))]
        )
        return Content(caption, file=("answer.md", action.text.encode()), silent=action.silent)

    def notice(self, action: SendNotice) -> Content | None:
        state, text = self._engine.state, self._wording.notice(action.notice, action.values)
        if action.waiting and not (
            (run := state.runs.get(action.waiting)) and state.run_taken_by(run.seat) != run
        ):
            return None
        if action.notice not in WITH_ITS_BUTTONS:
            return _plain(text, action.buttons, action.card)
        card, troubles = state.cards.get(action.card), standing.seat_troubles(state)
        is_owners_move = card and card.open and standing.of(state, card, troubles).wait.mover is Actor.OWNER
        if action.notice in _DECISIONS and not is_owners_move:
            return None
        if not card:
            return _plain(text, action.buttons, action.card)
        # Text and buttons are of one moment, so that a tap decides on what is shown.
        shown = of_card(self._wording, state, card, troubles)
        whole = f"{text}\n\n{shown.rich.text}" if action.notice in _WITH_THE_CARD else text
        return _plain(whole, shown.buttons, card.id)

    async def _view(self, action: SendView) -> Content:
        state, wording = self._engine.state, self._wording
        match action.view:
            case View.STATUS:
                down = [s for s in state.seats if s.quarantine or s.given_up or s.limited_until][
                    :_SEAT_BUTTONS
                ]
                buttons = (Button(Verb.RELEASE if s.quarantine else Verb.RESTART, seat=s.id) for s in down)
                lines = status.text(wording, status.items(wording, state)).split("\n")
                shown = [
                    Rich(line) if line.startswith(("•", "…")) else styled(line, "bold") for line in lines
                ]
                return Content(markdown.join(shown, "\n"), tuple(buttons))
            case View.BOARD:
                return _plain(views.board(wording, state))
            case View.DIGEST:
                return _plain(views.digest(wording, state))
            case View.SCHEDULES:
                buttons = (
                    Button(verb, subject=schedule.id)
                    for schedule in schedules.listed(state)
                    for verb in (Verb.RESUME if schedule.paused else Verb.PAUSE, Verb.DELETE)
                )
                return _plain(views.schedule_list(wording, state), tuple(buttons))
            case View.HELP:
                commands = (f"/{command} {wording.say('command', command)}" for command in Command)
                return _plain("\n".join([wording.say("view", "help"), "", *commands]))
            case View.WHY | View.DIFF:
                if not (card := await self._card(action)):
                    return _plain(wording.say("view", "no_card"))
                return await (self._story(card) if action.view is View.WHY else self._diff(card))

    async def _card(self, action: SendView) -> Card | None:
        """With none named, the card of this topic that moved last, and an open one before any other."""
        if not action.card:
            mine = (card for card in self._engine.state.cards if card.asked_in == action.place.session_id)
            return max(mine, key=lambda card: (card.open, card.since), default=None)
        try:
            return await history.find_card(self._engine, action.card)
        except Refusal:
            return None

    async def _story(self, card: Card) -> Content:
        changes = await history.story_of(self._engine, card)
        state = self._engine.state
        return _plain(
            views.story(self._wording, state, state.cards.get(card.id) or card, changes), card=card.id
        )

    async def _diff(self, card: Card) -> Content:
        def sentence(name: str, error: str = "") -> Content:
            return _plain(self._wording.say("view", name, title=card.title, branch=card.branch, error=error))

        if not (card.evidence and card.evidence.commit and card.evidence.files):
            return sentence("no_diff")
        try:
            patch = await self._patch(card, MAX_PATCH_BYTES)
        except Problem as problem:
            return sentence("diff_failed", str(problem))
        if patch is None:
            return sentence("diff_too_large")
        return _plain(card.title, card=card.id, file=(f"{card.branch.rpartition('/')[2]}.patch", patch))
