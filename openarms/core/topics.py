"""The registry of topics, and what agents may do to them.

A topic is given its number when it is first listed and keeps it for good, so a number means what it meant
in any listing. A topic that holds people's messages is deleted only on an owner's tap.
"""

from dataclasses import replace

from openarms.core import chat_events, chore
from openarms.core.actions import DoChores, SendHistory
from openarms.core.chore import Batch, Chore, Op, Progress
from openarms.core.fleet import Place, Role
from openarms.core.model import Session, Told
from openarms.core.notices import Button, Notice, Verb
from openarms.core.state import State
from openarms.core.step import Refusal, Step

MAX_BATCH = 40


def named(step: Step, event: chat_events.TopicNamed) -> None:
    session = step.session_at(event.place)
    step.sessions.put(replace(session, title=event.title, listed_as=""))
    step.record(event, session.id)
    for batch in step.batches if event.made_by_us and not session.number else ():
        # Its service message may come before the reply to the call, or in place of one that was lost.
        for index, one in enumerate(batch.chores):
            making = one.op in (Op.CREATE, Op.REBUILD) and one.progress is Progress.PENDING
            if making and (batch.chat, one.title) == (event.place.chat, event.title):
                ended(step, chore.ChoreEnded(batch.id, index, Progress.DONE, place=event.place))
                return


def changed(step: Step, event: chore.TopicChanged) -> None:
    session = step.session_at(event.place)
    step.sessions.put(replace(session, archived=event.archived, deleted=event.deleted))
    for lane in step.lanes if event.deleted else ():
        if lane.place == event.place:
            step.lanes.remove(lane.id)


def written_in(step: Step, place: Place | None) -> None:
    if place and (session := step.sessions.get(place.session_id)):
        step.sessions.put(replace(session, heard=session.heard + 1, deleted=False))


def listed(step: Step, event: chore.TopicsListed) -> None:
    for lane in step.lanes:
        step.session_at(lane.place)
    for topic in event.topics or ():
        session = step.session_at(Place(event.chat, topic.thread))
        current = replace(session, listed_as=topic.title, archived=topic.closed, deleted=False)
        if current != session:
            step.sessions.put(current)
    there = {Place(event.chat, topic.thread).session_id for topic in event.topics or ()}
    for id in event.known if event.topics is not None else ():
        if id not in there and (place := step.sessions[id].place) and not step.sessions[id].deleted:
            changed(step, chore.TopicChanged(place, deleted=True))
    for session in step.sessions:
        if session.place and session.place.thread and not (session.number or session.deleted):
            step.sessions.put(replace(session, number=int(step.next_number("topic"))))
    step.record(replace(event, topics=None, known=()))


def chat_of(state: State, seat: str) -> int:
    """The chat in which this agent has been asked."""
    run = state.run_taken_by(seat)
    place = state.sessions[run.asked_in].place if run else None
    return (place or state.general).chat


def visible_to(state: State, seat: str) -> list[Session]:
    """A private chat's topics are not shown to those who ask elsewhere."""
    chats, is_pm = (state.general.chat, chat_of(state, seat)), state.fleet.seats[seat].role is Role.PM
    topics = (s for s in state.sessions if s.number and s.place and (s.history or not s.deleted))
    mine = (s for s in topics if (is_pm or seat in (s.made_by, s.seat)) and s.place and s.place.chat in chats)
    return sorted(mine, key=lambda session: session.number)


def numbered(state: State, seat: str, number: int) -> Session:
    if session := next((s for s in visible_to(state, seat) if s.number == number), None):
        return session
    raise Refusal(f"You have no topic {number}. Take the number from openarms_thread_list.")


def lane_in(state: State, session: Session) -> str:
    return next((lane.id for lane in state.lanes if lane.place == session.place), "")


def obstacle(state: State, session: Session, op: Op) -> str:
    """Why this cannot be done to a topic now."""
    if lane_in(state, session) and op is not Op.RENAME:
        return "it is a lane of the board"
    if session.deleted != (op is Op.REBUILD):
        return "it has been deleted" if session.deleted else "it is there already"
    if op is Op.REOPEN and not session.archived:
        return "it is open"
    if op not in (Op.DELETE, Op.ARCHIVE):
        return ""
    working = session.id in (
        *(run.asked_in for run in state.runs),
        *(card.asked_in for card in state.cards.open()),
        *(schedule.asked_in for schedule in state.schedules),
        *(ask.asked_in for ask in state.asks),
    )
    arriving = any(arrival.parts[0].place == session.place for arrival in state.arrivals)
    return "it has open work: a message, a card or a schedule" if working or arriving else ""


def request(step: Step, event: chore.TopicsRequested) -> None:
    chores = [Chore(Op.CREATE, event.title)] if event.op is Op.CREATE else []
    under_way = {
        one.session for batch in step.batches for one in batch.chores if one.progress is Progress.PENDING
    }
    for number in dict.fromkeys(event.numbers):
        try:
            session = numbered(step, event.caller, number)
        except Refusal:
            chores.append(Chore(event.op, "", number, "", Progress.REFUSED, "it is no topic of yours"))
            continue
        op = Op.REBUILD if event.op is Op.REOPEN and session.deleted else event.op
        reason = "it is already being changed" if session.id in under_way else obstacle(step, session, op)
        if not reason and sum(one.progress is Progress.PENDING for one in chores) == MAX_BATCH:
            reason = f"a call takes {MAX_BATCH} topics, so call again for it"
        progress = Progress.REFUSED if reason else Progress.PENDING
        chores.append(Chore(op, event.title or session.name, number, session.id, progress, reason))
    rebuilt = next((step.sessions[one.session].place for one in chores if one.op is Op.REBUILD), None)
    chat = rebuilt.chat if rebuilt else chat_of(step, event.caller)
    batch = step.batches.put(
        Batch(event.batch, event.caller, step.topic_of(event.caller), chat, tuple(chores))
    )
    step.record(event)
    if batch.live:
        step.do(DoChores(batch.id))


def history_saved(step: Step, event: chore.HistorySaved) -> None:
    step.sessions.put(replace(step.sessions[event.session], history=event.file))


def ended(step: Step, event: chore.ChoreEnded) -> None:
    batch = step.batches.get(event.batch)
    if not batch or (one := batch.chores[event.index]).progress is not Progress.PENDING:
        return
    step.record(event)
    one = replace(one, progress=event.progress, detail=event.detail)
    if event.progress is Progress.DONE:
        one = _register(step, batch, one, event.place)
    elif event.progress is Progress.FAILED or (event.progress is Progress.REFUSED and one.approved):
        step.tell(batch.asked_in, Notice.TOPIC_NOT_CHANGED, title=one.title, detail=event.detail)
    chores = (*batch.chores[: event.index], one, *batch.chores[event.index + 1 :])
    batch = step.batches.put(replace(batch, chores=chores))
    if any(other.progress is Progress.PENDING for other in chores):
        return
    if waiting := [other.title for other in chores if other.progress is Progress.NEEDS_TAP]:
        step.batches.put(replace(batch, asked=True))
        buttons = (Button(verb, subject=batch.id) for verb in (Verb.DELETE_TOPICS, Verb.KEEP_TOPICS))
        values = {
            "seat": batch.seat,
            "count": str(len(waiting)),
            "whole": "\n".join(f"• {title}" for title in waiting),
        }
        step.tell(batch.asked_in, Notice.DELETION_NEEDS_TAP, *buttons, card=None, **values)
    elif deleted := sum(other.approved and other.progress is Progress.DONE for other in chores):
        step.tell(batch.asked_in, Notice.TOPICS_DELETED, count=str(deleted))


def _register(step: Step, batch: Batch, one: Chore, made: Place | None) -> Chore:
    old = step.sessions.get(one.session)
    if made:
        number = old.number if old else int(step.next_number("topic"))
        session = replace(step.session_at(made), title=one.title, number=number, made_at=step.now)
        step.sessions.put(replace(session, made_by=old.made_by if old else batch.seat))
        if old:
            step.sessions.put(replace(old, number=0, seat=None, history=""))
            step.sessions.put(replace(step.sessions[session.id], seat=old.seat, inherited=old.history))
            step.do(SendHistory(made, old.history))
        return replace(one, number=number)
    assert old
    if one.op is Op.RENAME:
        step.sessions.put(replace(old, title=one.title, listed_as=""))
    else:
        step.sessions.put(replace(old, archived=one.op is Op.ARCHIVE, deleted=one.op is Op.DELETE))
    return one


def decided(step: Step, event: chore.DeletionDecided) -> None:
    batch = step.batches.get(event.batch)
    if not (batch and batch.asked):
        raise Refusal("That has already been decided.")
    step.record(event)
    progress, detail = (Progress.PENDING, "") if event.delete else (Progress.REFUSED, "the owner keeps it")
    chores = tuple(
        replace(one, progress=progress, detail=detail, approved=event.delete)
        if one.progress is Progress.NEEDS_TAP
        else one
        for one in batch.chores
    )
    if step.batches.put(replace(batch, chores=chores, asked=False)).live:
        step.do(DoChores(batch.id))


def migrated(step: Step, event: chat_events.ChatMigrated) -> None:
    """A group gets a new id when it becomes a supergroup, which turning topics on makes it."""
    if step.general.chat != event.old:
        return
    step.record(event)
    step.told.put(Told(f"moved:{event.old}", str(event.new)))
    old, new = step.sessions.get(Place(event.old).session_id), step.session_at(Place(event.new))
    if old:
        step.sessions.put(replace(old, place=new.place))
        step.sessions.put(replace(new, seat=old.seat))
