"""Buttons as Telegram carries them, and what a tap on one means."""

import hashlib
from collections.abc import Iterable, Sequence

from telegram import InlineKeyboardButton, InlineKeyboardMarkup

from openarms.core import asks, chat_events, events
from openarms.core.ask_events import AskAnswered
from openarms.core.card_events import CardRequested
from openarms.core.chore import DeletionDecided
from openarms.core.fleet import Place
from openarms.core.model import Actor
from openarms.core.notices import Button, Verb
from openarms.wording import Wording

# More in a row are cut short on a phone.
_ROW_LETTERS = 26


def keyboard(buttons: Sequence[Button], wording: Wording) -> InlineKeyboardMarkup | None:
    rows: list[list[InlineKeyboardButton]] = []
    last = None
    for button in buttons:
        label = wording.button(button)
        data = f"{button.verb}:{button.card}:{button.version}:{_short(button.seat)}:{button.subject}"
        full = rows and (len(rows[-1]) == 4 or sum(len(b.text) for b in rows[-1]) + len(label) > _ROW_LETTERS)
        if not rows or full or Verb.CHOOSE in (button.verb, last) or button.verb in (Verb.PAUSE, Verb.RESUME):
            rows.append([])
        rows[-1].append(InlineKeyboardButton(label, callback_data=data))
        last = button.verb
    if rows and wording.typed_decisions:
        rows.append([InlineKeyboardButton(wording.say("tap", "type_it"), callback_data="-")])
    return InlineKeyboardMarkup(rows) if rows else None


def meaning(data: str, place: Place, seats: Iterable[str]) -> events.Input | None:
    """For a tap that is known to be an owner's."""
    try:
        name, card, number, short, subject = data.split(":")
        verb, version = Verb(name), int(number)
    except ValueError:
        return None
    # A seat that has left the configuration keeps a name that nothing matches.
    seat = next((seat for seat in seats if _short(seat) == short), short)
    if card:
        return CardRequested(
            verb, card, Actor.OWNER, seat=seat, place=place, version=version, situation=subject
        )
    if seat:
        return chat_events.SeatRequested(verb, seat, Actor.OWNER, place=place, run_id=subject)
    if verb in asks.VERBS:
        ask, _, choice = subject.partition(".")
        return AskAnswered(ask, verb, choice)
    if verb in (Verb.DELETE_TOPICS, Verb.KEEP_TOPICS):
        return DeletionDecided(subject, verb is Verb.DELETE_TOPICS)
    if verb in (Verb.DELIVER, Verb.DROP):
        return chat_events.OldMessageDecided(subject, verb is Verb.DELIVER)
    return events.ScheduleRequested(verb, subject) if verb in (Verb.PAUSE, Verb.RESUME, Verb.DELETE) else None


def _short(seat: str) -> str:
    """A button carries 64 bytes, which a seat's name alone may exceed."""
    return hashlib.sha256(seat.encode()).hexdigest()[:10] if seat else ""
