"""What a message holds at the moment when it is sent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from openarms.core import schedules, standing
from openarms.core.actions import SendAnswer, SendNotice, SendView
from openarms.core.card import Card
from openarms.core.notices import Button, Command, Notice, Verb, View
from openarms.core.state import State
from openarms.core.step import Refusal
from openarms.errors import Problem
from openarms.runtime import history
from openarms.runtime.engine import Engine
from openarms.wording import Wording, cards, status, views

# The Bot API takes uploads of up to 50 MB.
MAX_PATCH_BYTES = 49_000_000
# These ask for a decision or tell of a setback, so they show the whole card.
_WITH_THE_CARD = (
    Notice.DECISION_NEEDED,
    Notice.CHECKS_NEED_APPROVAL,
    Notice.VERDICT_PENDING,
    Notice.MERGE_SENT_BACK,
)
_WITH_ITS_BUTTONS = (*_WITH_THE_CARD, Notice.CARD_STOPPED, Notice.PM_STOPPED_CARD)
_SEAT_BUTTONS = 10


@dataclass(frozen=True, slots=True)
class Content:
    text: str
    buttons: tuple[Button, ...] = ()
    # The card on which a reply to the message is feedback.
    card: str | None = None
    # A file's name and bytes. The text is then its caption.
    file: tuple[str, bytes] | None = None
    photo: bytes | None = None
    silent: bool = False


def of_card(wording: Wording, state: State, card: Card, troubles: dict[str, standing.Standing]) -> Content:
    at = standing.of(state, card, troubles) if card.open else None
    return Content(cards.text(wording, card, at), standing.buttons(state, card), card.id)


class Composer:
    def __init__(
        self, engine: Engine, wording: Wording, patch: Callable[[Card, int], Awaitable[bytes | None]]
    ) -> None:
        self._engine = engine
        self._wording = wording
        self._patch = patch

    async def compose(self, action: SendAnswer | SendNotice | SendView) -> Content:
        if isinstance(action, SendAnswer):
            heading = (
                f"{self._wording.notice(action.heading, {'seat': action.seat})}\n" if action.heading else ""
            )
            return Content(heading + action.text, silent=action.silent)
        return self._notice(action) if isinstance(action, SendNotice) else await self._view(action)

    def _notice(self, action: SendNotice) -> Content:
        state, text = self._engine.state, self._wording.notice(action.notice, action.values)
        if action.notice not in _WITH_ITS_BUTTONS or not (card := state.cards.get(action.card)):
            return Content(text, action.buttons, action.card)
        # Text and buttons are of one moment, so that a tap decides on what is shown.
        shown = of_card(self._wording, state, card, standing.seat_troubles(state))
        return Content(
            f"{text}\n\n{shown.text}" if action.notice in _WITH_THE_CARD else text, shown.buttons, card.id
        )

    async def _view(self, action: SendView) -> Content:
        state, wording = self._engine.state, self._wording
        match action.view:
            case View.STATUS:
                down = [s for s in state.seats if s.quarantine or s.given_up or s.limited_until][
                    :_SEAT_BUTTONS
                ]
                buttons = (Button(Verb.RELEASE if s.quarantine else Verb.RESTART, seat=s.id) for s in down)
                return Content(status.text(wording, status.items(wording, state)), tuple(buttons))
            case View.BOARD:
                return Content(views.board(wording, state))
            case View.DIGEST:
                return Content(views.digest(wording, state))
            case View.SCHEDULES:
                buttons = (
                    Button(verb, subject=schedule.id)
                    for schedule in schedules.listed(state)
                    for verb in (Verb.RESUME if schedule.paused else Verb.PAUSE, Verb.DELETE)
                )
                return Content(views.schedule_list(wording, state), tuple(buttons))
            case View.HELP:
                lines = (f"/{command} {wording.say('command', command)}" for command in Command)
                return Content("\n".join([wording.say("view", "help"), "", *lines]))
            case View.WHY | View.DIFF:
                if not (card := await self._card(action)):
                    return Content(wording.say("view", "no_card"))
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
        return Content(
            views.story(self._wording, state, state.cards.get(card.id) or card, changes), card=card.id
        )

    async def _diff(self, card: Card) -> Content:
        def sentence(name: str, error: str = "") -> Content:
            return Content(self._wording.say("view", name, title=card.title, branch=card.branch, error=error))

        if not (card.evidence and card.evidence.commit and card.evidence.files):
            return sentence("no_diff")
        try:
            patch = await self._patch(card, MAX_PATCH_BYTES)
        except Problem as problem:
            return sentence("diff_failed", str(problem))
        if patch is None:
            return sentence("diff_too_large")
        return Content(card.title, card=card.id, file=(f"{card.branch.rpartition('/')[2]}.patch", patch))
