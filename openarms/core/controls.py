"""What the PM and the owner can do to a card at any time. None of it deletes anything."""

from dataclasses import replace

from openarms.core import assignment, briefs, cards, contracts, evidence, rounds, seats, verdicts
from openarms.core.actions import SendView
from openarms.core.card import Card, Stage, Verdict
from openarms.core.card_events import CardChanged, CardRequested, Change
from openarms.core.chat_events import UserMessageReceived
from openarms.core.model import Actor, Cause, Lane, Pause, RunKind, TimerKind
from openarms.core.notices import Button, Notice, Verb, View
from openarms.core.step import Refusal, Reply, Step

# These rest on what the owner was shown, so they come only from a button, and only from a current one.
_BY_BUTTON = (Verb.ACCEPT, Verb.MERGE, Verb.ACCEPT_ANYWAY, Verb.REWORK, Verb.RUN_CHECKS, Verb.SKIP_CHECKS)
# On an old message, these would undo what has happened since.
_OF_THE_MOMENT = (Verb.RELEASE, Verb.REASSIGN, Verb.ARCHIVE)
# A hold that is a question to the owner. A reply answers it.
_QUESTIONS = (Cause.QUESTION, Cause.NEEDS_FEEDBACK, Cause.ROUND_LIMIT, Cause.SAME_DIFF)


def take_request(step: Step, event: CardRequested) -> None:
    card = cards.find(step, event.card)
    if event.verb is Verb.DIFF and event.place:
        step.do(SendView(event.place, View.DIFF, card.id))
        return
    moved_on = event.verb in _OF_THE_MOMENT and event.situation not in ("", card.situation)
    if moved_on or (
        event.verb in _BY_BUTTON and (event.by is not Actor.OWNER or event.version != card.version)
    ):
        raise Refusal(f"“{card.title}” has changed since that was offered.")
    finished = card.stage is Stage.ARCHIVED or (not card.open and event.verb is not Verb.ARCHIVE)
    if finished or (card.quarantine and event.verb not in (Verb.RELEASE, Verb.ARCHIVE)):
        raise Refusal(f"Nothing was done: “{card.title}” is {briefs.standing(card)}.")
    step.record(event, card.session_id)
    run = step.run_taken_by(step.fleet.pm.name)
    _carry_out(step, card, event)
    # The PM's answer to a worker's question reaches no topic, so this is said for it.
    if event.by is Actor.PM and run and run.kind is RunKind.QUESTION:
        if event.verb is Verb.HOLD:
            cards.announce(step, card, Notice.DECISION_NEEDED)
        elif event.verb in (Verb.QUARANTINE, Verb.ARCHIVE):
            cards.announce(step, card, Notice.PM_STOPPED_CARD, detail=event.text)
    assignment.advance(step)
    card = step.cards[card.id]
    kept = f" Its work stays on the branch {card.branch}." if card.branch and not card.open else ""
    step.reply = Reply(f"“{card.title}” is {briefs.standing(card)}.{kept}")


def _carry_out(step: Step, card: Card, event: CardRequested) -> None:
    if event.verb is not Verb.QUARANTINE:
        cards.check_may_lift(step, card.pause, event.by, f"“{card.title}”")
    if event.verb is Verb.ARCHIVE:
        # It also ends a hold that lies under a quarantine.
        cards.check_may_lift(step, card.hold, event.by, f"“{card.title}”")
    match event.verb:
        case Verb.HOLD:
            cards.hold(step, card, Pause(Cause.ASKED, event.by, event.text))
        case Verb.QUARANTINE:
            quarantine(step, card, Pause(Cause.QUARANTINE, event.by, event.text))
        case Verb.RELEASE:
            release(step, card, event.by, event.text)
        case Verb.REASSIGN:
            reassign(step, card, event.by, event.seat, event.text)
        case Verb.ARCHIVE:
            archive(step, card, event.by, event.text)
        case Verb.SEND_NOW:
            _send_now(step, card)
        case Verb.ACCEPT | Verb.MERGE:
            verdicts.approve(step, card)
        case Verb.ACCEPT_ANYWAY:
            verdicts.override(step, card)
        case Verb.REWORK if card.stage in verdicts.DECIDABLE:
            verdicts.rework_for_owner(step, card)
        case Verb.RUN_CHECKS | Verb.SKIP_CHECKS:
            contracts.decide_checks(step, card, approved=event.verb is Verb.RUN_CHECKS)
        case _:
            raise Refusal(f"Nothing was done: “{card.title}” is {briefs.standing(card)}.")


def quarantine(step: Step, card: Card, pause: Pause) -> None:
    """Unlike a hold, this gives the worker no time to wind down, and takes back the owner's tap."""
    # A seat's quarantine cannot be refused. It marks a landing card, in case that landing misses.
    if not (pause.seat and card.stage is Stage.LANDING):
        pm_is_telling_why = pause.by is Actor.PM and step.run_taken_by(step.fleet.pm.name)
        card = cards.suspend(step, card, pm_too=not pm_is_telling_why)
    for seat in step.seats_working_on(card):
        seats.cut_short(step, seat)
    if card.finishes_by_itself:
        card = cards.move(step, card, Stage.ACCEPTED)
    step.cards.put(replace(card, quarantine=pause))
    step.record(CardChanged(Change.PAUSED, pause.by, pause.reason, cause=pause.cause), card.session_id)


def release(step: Step, card: Card, by: Actor, text: str = "") -> None:
    if not card.pause:
        raise Refusal(f"“{card.title}” is not held or quarantined: it is {briefs.standing(card)}.")
    cards.note(step, card, Change.RELEASED, by, text)
    if card.quarantine:
        card = replace(card, quarantine=None).with_note(by, text)
        cards.move(step, card, card.stage, attempt=card.attempt)
    elif card.stage is Stage.ASKING and text:
        rounds.answer(step, replace(card, hold=None), by, text)
    elif card.stage is Stage.AWAITING_VERDICT and card.round.verdict is Verdict.REWORK:
        verdicts.send_back(step, card.with_note(by, text), by, "")
    else:
        if card.stage is Stage.AWAITING_VERDICT:
            card = card.with_round(verdict=None, verdict_by=None, reason="")
        cards.move(step, replace(card, hold=None).with_note(by, text), card.stage)


def reassign(step: Step, card: Card, by: Actor, name: str, text: str = "") -> Card:
    """The new worker gets the branch, and all that was said. What the old one still reports is ignored."""
    able = assignment.peers(step, card)
    if not name:
        worker = next(iter(assignment.stand_ins(step, card)), None)
    elif (worker := step.fleet.seat_named(name)) not in able:
        names = ", ".join(other.name for other in able) or "none"
        raise Refusal(f"{name} cannot take “{card.title}”. The workers that can are: {names}.")
    if worker is None:
        raise Refusal(f"No other worker can take “{card.title}”.")
    if worker.name == card.seat:
        raise Refusal(f"“{card.title}” is already with {worker.name}.")
    card = cards.suspend(step, card).with_note(by, text)
    if card.rounds:
        card = card.with_note(Actor.OPENARMS, briefs.handover_note(card))
    card = replace(card, seat=worker.name, conversation="")
    cards.note(step, card, Change.REASSIGNED, by, text)
    if card.lane is Lane.REVIEW:
        return verdicts.send_back(step, card, by, "", new_worker=True)
    return cards.move(step, replace(card, hold=None), card.stage)


def archive(step: Step, card: Card, by: Actor, text: str = "") -> None:
    if card.open:
        card = cards.suspend(step, card)
        evidence.save(step, card)
    cards.note(step, card, Change.ARCHIVED, by, text)
    step.stop_timer(TimerKind.ARCHIVE, card.id)
    cards.move(step, replace(card, hold=None, quarantine=None), Stage.ARCHIVED)
    dependants = [cards.without_dependency(c, card) for c in step.cards.open() if card.id in c.waits_for]
    for topic in dict.fromkeys(other.asked_in for other in dependants):
        pause = Pause(Cause.DEPENDENCY_GONE, Actor.OPENARMS, card.title)
        held = [cards.hold(step, other, pause) for other in dependants if other.asked_in == topic]
        if len(held) == 1:
            cards.announce(step, held[0], Notice.DECISION_NEEDED)
        else:
            step.tell(topic, Notice.DEPENDANTS_HELD, title=card.title, titles=cards.titles(held))


def take_feedback(step: Step, card: Card, message: UserMessageReceived) -> None:
    """An owner's reply to a card. It is never dropped: it waits on the card until a worker has it."""
    topic = step.session_at(message.place).id
    step.record(message, card.session_id)
    if message.left_out:
        step.tell(topic, Notice.ATTACHMENT_LEFT_OUT)
    if card.stage is Stage.ASKING and card.hold and not card.quarantine:
        rounds.answer(step, replace(cards.suspend(step, card), hold=None), Actor.OWNER, message.text)
        step.tell(topic, Notice.FEEDBACK_SENT, card=card.id, title=card.title)
        return
    cards.note(step, card, Change.FEEDBACK, Actor.OWNER, message.text)
    card = step.cards.put(card.with_note(Actor.OWNER, message.text))
    if card.finishes_by_itself:
        # No worker would ever hear it, so the owner chooses again between sending it and finishing.
        card = cards.move(step, card, Stage.ACCEPTED)
    if card.hold and card.hold.cause in _QUESTIONS and not card.quarantine:
        _send_now(step, card)
        step.tell(topic, Notice.FEEDBACK_SENT, card=card.id, title=card.title)
    elif can_send_now(card):
        send_now = Button(Verb.SEND_NOW, card.id)
        step.tell(topic, Notice.FEEDBACK_QUEUED, send_now, card=card.id, title=card.title)
    else:
        step.tell(topic, Notice.FEEDBACK_KEPT, card=card.id, title=card.title)


def can_send_now(card: Card) -> bool:
    unheard = any(note.by is Actor.OWNER for note in card.notes)
    in_review = card.lane is Lane.REVIEW and card.stage is not Stage.LANDING
    at_hand = in_review or card.stage in (Stage.WORKING, Stage.ASKING)
    return unheard and at_hand and not card.quarantine


def _send_now(step: Step, card: Card) -> None:
    if not can_send_now(card):
        raise Refusal(f"“{card.title}” has no feedback that could be sent sooner.")
    if card.lane is Lane.REVIEW:
        verdicts.send_back(step, card, Actor.OWNER, "")
    else:
        cards.move(step, cards.suspend(step, card), Stage.RESUMING)
