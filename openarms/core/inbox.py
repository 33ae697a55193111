"""Makes one message of what a client sent as several, and fetches its files.

Parts are joined by when they came, however long their files take. A short text waits for nothing, unless
an earlier one of that person's in its topic is not yet whole.
"""

from dataclasses import replace

from openarms.core import asks, cards, chat_events, controls, runs
from openarms.core.actions import FetchFile, SendAnswer
from openarms.core.arrival import Arrival
from openarms.core.card import Card, Stage
from openarms.core.chat_events import UserMessageReceived
from openarms.core.fleet import Place, Rank
from openarms.core.lengths import MAX_TEXT, units
from openarms.core.model import Actor, Part, RunKind, RunStatus, TimerKind
from openarms.core.notices import Notice
from openarms.core.step import Step

# A client cuts a long paste anywhere from half of a full message on.
FRAGMENT = 2000
MAX_PARTS = 100
# Of one person who is not an owner, waiting at a time.
MAX_REQUESTS = 10
# In a backlog, messages come at once that were sent far apart.
_SENT_WITHIN_SECONDS = 3


def receive(step: Step, message: UserMessageReceived) -> None:
    waiting = [one for one in _waiting_in(step, message.place) if one.parts[0].author == message.author]
    earlier = next((arrival for arrival in reversed(waiting) if _continues(arrival, message)), None)
    joining = bool(message.album or message.forwarded or message.leads or units(message.text) >= FRAGMENT)
    if not earlier and message.rank is not Rank.OWNER and _requests_of(step, message.author) >= MAX_REQUESTS:
        step.tell_once_a_day(step.session_at(message.place).id, message.author, Notice.TOO_MANY_REQUESTS)
        return
    if not (waiting or joining or message.attachments):
        _deliver(step, message)
        return
    arrival = earlier or Arrival(step.mint(), (), joining)
    known = {file.id for part in arrival.parts for file in part.attachments}
    step.arrivals.put(replace(arrival, parts=(*arrival.parts, message), joining=joining))
    for file in message.attachments:
        if file.id not in known:
            step.do(FetchFile(arrival.id, message.place, file))
    if joining:
        step.start_timer(TimerKind.JOIN, arrival.id, step.fleet.times.join)
    else:
        step.stop_timer(TimerKind.JOIN, arrival.id)
    _flush(step, message.place)


def _requests_of(step: Step, author: int) -> int:
    arriving = sum(arrival.parts[0].author == author for arrival in step.arrivals)
    return arriving + sum(run.author == author and run.kind is RunKind.ASK for run in step.runs)


def _waiting_in(step: Step, place: Place) -> list[Arrival]:
    return [arrival for arrival in step.arrivals if arrival.parts[0].place == place]


def _continues(arrival: Arrival, message: UserMessageReceived) -> bool:
    last = arrival.parts[-1]
    if len(arrival.parts) >= MAX_PARTS:
        return False
    if last.album and last.album == message.album:
        return True
    elsewhere = message.reply_to not in (None, arrival.parts[0].reply_to)
    return arrival.joining and not elsewhere and message.sent_at - last.sent_at <= _SENT_WITHIN_SECONDS


def stop_joining(step: Step, arrival: Arrival) -> None:
    step.arrivals.put(replace(arrival, joining=False))
    _flush(step, arrival.parts[0].place)


def file_fetched(step: Step, event: chat_events.FileFetched) -> None:
    if arrival := step.arrivals.get(event.arrival):
        step.arrivals.put(replace(arrival, fetched=(*arrival.fetched, event)))
        _flush(step, arrival.parts[0].place)


def withdraw(step: Step, place: Place) -> list[str]:
    """Drop what is not yet whole in a topic, and return its texts."""
    waiting = _waiting_in(step, place)
    for arrival in waiting:
        step.stop_timer(TimerKind.JOIN, arrival.id)
        step.arrivals.remove(arrival.id)
    return [arrival.parts[0].text or "📎" for arrival in waiting]


def _flush(step: Step, place: Place) -> None:
    held_up = set()
    for arrival in _waiting_in(step, place):
        if arrival.parts[0].author in held_up or not arrival.is_whole:
            held_up.add(arrival.parts[0].author)
        else:
            step.arrivals.remove(arrival.id)
            _deliver(step, _joined(step, arrival))


def _joined(step: Step, arrival: Arrival) -> UserMessageReceived:
    first, session = arrival.parts[0], step.session_at(arrival.parts[0].place)
    text = ""
    for before, part in zip((None, *arrival.parts), arrival.parts, strict=False):
        # A part that fills a message was cut in the middle of a word, or of whatever it was.
        glued = not (text and part.text) or (before and units(before.text) >= MAX_TEXT)
        text += part.text if glued else f"\n{part.text}"
    order = [file.id for part in arrival.parts for file in part.attachments]
    sections, paths = [text], []
    for file in sorted(arrival.fetched, key=lambda file: order.index(file.id)):
        if file.transcript:
            sections.append(f"(Spoken, and transcribed by a model:)\n{file.transcript}")
            step.do(
                SendAnswer(
                    first.place,
                    file.transcript,
                    Notice.TRANSCRIPT,
                    silent=True,
                    awaited=first.rank is Rank.OWNER,
                    plain=True,
                )
            )
        elif file.path:
            paths.append(file.path)
        if file.trouble:
            sections.append(f"({file.name} was not {'transcribed' if file.path else 'received'}.)")
            step.tell(session.id, file.trouble, name=file.name, detail=file.detail)
    if paths:
        sections.append("Attached files:\n" + "\n".join(f"- {path}" for path in paths))
    # With nothing that an agent could go on, the notice is all there is to say.
    has_content = text or paths or any(file.transcript for file in arrival.fetched)
    return replace(
        first,
        text="\n\n".join(filter(None, sections)) if has_content else "",
        paths=tuple(paths),
        parts=tuple(Part(part.message, part.text) for part in arrival.parts),
        left_out=any(part.left_out for part in arrival.parts),
    )


def _deliver(step: Step, message: UserMessageReceived) -> None:
    """Only an owner's reply goes straight to a worker, or answers a question."""
    if message.rank is Rank.OWNER and message.reply_to and asks.take_reply(step, message):
        return
    card = cards.shown_in(step, message.place, message.reply_to)
    if card and card.open and card.stage is not Stage.LANDING and message.text and message.rank is Rank.OWNER:
        parts = message.parts or (Part(message.message, message.text),)
        replies = (*card.replies, *((message.place.chat, part) for part in parts))[-MAX_PARTS:]
        controls.take_feedback(
            step, replace(card, files=(*card.files, *message.paths), replies=replies), message
        )
    else:
        runs.receive(step, message, message.quote or (card.title if card else message.quoted))


def edited(step: Step, event: chat_events.MessageEdited) -> None:
    chat = event.place.chat
    for arrival in step.arrivals:
        if any((part.place.chat, part.message) == (chat, event.message) for part in arrival.parts):
            parts = (replace(p, text=event.text) if p.message == event.message else p for p in arrival.parts)
            step.arrivals.put(replace(arrival, parts=tuple(parts)))
    for run in step.runs:
        part = next((part for part in run.parts if part.message == event.message), None)
        place = step.sessions[run.session_id].place if run.kind is RunKind.ASK else None
        if not (part and place and place.chat == chat) or part.text == event.text:
            continue
        step.record_for(run, event)
        if run.status is RunStatus.WAITING_LLM or run.sequel:
            step.tell(run.session_id, Notice.EDIT_TOO_LATE, seat=run.seat)
            continue
        start = 0
        for before in run.parts[: run.parts.index(part)]:
            start = run.text.find(before.text, start) + len(before.text)
        head, rest = run.text[:start], run.text[start:]
        text = head + (rest.replace(part.text, event.text, 1) if part.text else f"{event.text}\n{rest}")
        changed = tuple(Part(p.message, event.text) if p is part else p for p in run.parts)
        runs.revise(step, replace(run, text=text, parts=changed))
    for card in step.cards.open():
        for said_in, part in card.replies:
            if (said_in, part.message) == (chat, event.message) and part.text != event.text:
                _correct_feedback(step, card, part, event)


def _correct_feedback(step: Step, card: Card, part: Part, event: chat_events.MessageEdited) -> None:
    unheard = [note for note in card.notes if note.by is Actor.OWNER and part.text and part.text in note.text]
    if not unheard:
        step.tell(step.session_at(event.place).id, Notice.EDIT_TOO_LATE, seat=card.seat or "")
        return
    corrected = replace(unheard[-1], text=unheard[-1].text.replace(part.text, event.text, 1))
    notes = tuple(corrected if note is unheard[-1] else note for note in card.notes)
    replies = tuple((chat, replace(p, text=event.text) if p is part else p) for chat, p in card.replies)
    step.record(event, card.session_id)
    step.cards.put(replace(card, notes=notes, replies=replies))
