"""Accepting a round or sending it back. Only the owner can accept against the evidence."""

from dataclasses import replace

from openarms.core import briefs, cards, evidence
from openarms.core.card import Card, Evidence, Stage, Verdict
from openarms.core.card_events import Change, VerdictGiven
from openarms.core.model import Actor, Cause, Pause
from openarms.core.notices import Notice
from openarms.core.state import State
from openarms.core.step import Refusal, Reply, Step

DECIDABLE = (Stage.AWAITING_VERDICT, Stage.ACCEPTED)


def take_verdict(step: Step, event: VerdictGiven) -> None:
    card = cards.find(step, event.card)
    seen = _evidence_for(card)
    cards.check_may_lift(step, card.hold, Actor.PM, f"“{card.title}”")
    step.record(event, card.session_id)
    match event.verdict:
        case Verdict.HOLD:
            if card.stage is Stage.AWAITING_VERDICT and card.round.verdict is None:
                card = card.with_round(verdict=Verdict.HOLD, verdict_by=Actor.PM, reason=event.reason)
            cards.hold(step, card, Pause(Cause.ASKED, Actor.PM, event.reason))
            reply = "is on hold. It stays in Review until it is accepted, sent back or released."
        case Verdict.REWORK:
            if send_back(step, card, Actor.PM, event.reason).hold:
                reply = (
                    "is getting nowhere, so OpenArms has held it and asked the owner. Do not start it anew."
                )
            else:
                reply = f"goes back to {card.seat}. End your turn; the new evidence will come to you."
        case Verdict.ACCEPT:
            reply = _accept_for_pm(step, card, seen, event)
    step.reply = Reply(f"“{card.title}” {reply}")


def _evidence_for(card: Card) -> Evidence:
    if card.quarantine or card.stage not in DECIDABLE or not card.evidence:
        raise Refusal(f"“{card.title}” cannot take a verdict: it is {briefs.standing(card)}.")
    return card.evidence


def _accept_for_pm(step: Step, card: Card, seen: Evidence, event: VerdictGiven) -> str:
    if card.stage is Stage.ACCEPTED:
        raise Refusal(f"“{card.title}” is already accepted. What is left is the owner's tap.")
    if seen.faults:
        raise Refusal(
            f"“{card.title}” cannot be accepted while {briefs.faults(seen)}. "
            "Send it back for rework, or hold it and tell the person. Only they can override this."
        )
    if card.branch and event.tree is not None and not seen.is_of(event.tree):
        evidence.void(step, replace(card, hold=None))
        then = "OpenArms has asked the owner" if step.cards[card.id].hold else "New evidence will come to you"
        return f"is not accepted: its files changed after they were checked. {then}."
    card = _accept(step, card, Actor.PM, event.reason)
    if _needs_tap(step, card, seen):
        cards.announce(step, cards.move(step, card, Stage.ACCEPTED), Notice.DECISION_NEEDED)
        return "is accepted, and is not done until the owner taps its button. OpenArms has asked them."
    if _stands(step, card, seen, event.tree) and not (card.branch and seen.files):
        cards.finish(step, card)
        return "is Done." if seen.results else "is Done, unchecked. Tell the person both."
    cards.move(step, card, Stage.APPROVED)
    if card.branch:
        return "is accepted, and not Done yet: OpenArms now merges it, and tells the person how that went."
    return (
        "is not Done yet: its folder or its checks may have changed since they ran, so they run "
        "again. If they pass, it moves to Done and the person is told. If not, it comes back to you."
    )


def _accept(step: Step, card: Card, by: Actor, reason: str = "") -> Card:
    cards.note(step, card, Change.ACCEPTED, by, reason)
    cards.end_runs(step, card)
    return replace(card, hold=None).with_round(verdict=Verdict.ACCEPT, verdict_by=by, reason=reason)


def _needs_tap(state: State, card: Card, seen: Evidence) -> bool:
    # Feedback that the worker has not heard would be lost in a merge that nobody looked at.
    if seen.touched or not seen.tree or any(note.by is Actor.OWNER for note in card.notes):
        return True
    return bool(card.branch and seen.files) and not cards.project_of(state, card).auto_merge


def _stands(state: State, card: Card, seen: Evidence, tree: str | None) -> bool:
    ran = tuple(result.check for result in seen.results)
    return seen.is_of(tree) and ran == cards.checks_of(state, card) and not state.seats_working_on(card)


def approve(step: Step, card: Card) -> None:
    """The owner's Merge or Accept. It stands for the PM's verdict too, if there is none yet."""
    seen = _evidence_for(card)
    if not set(seen.faults) <= set(card.round.override):
        raise Refusal(f"“{card.title}” cannot be accepted while {briefs.faults(seen)}.")
    if card.stage is Stage.AWAITING_VERDICT:
        card = _accept(step, card, Actor.OWNER)
    else:
        cards.note(step, card, Change.APPROVED, Actor.OWNER)
    cards.move(step, replace(card, hold=None, obstacle=""), Stage.APPROVED)


def override(step: Step, card: Card) -> None:
    seen = _evidence_for(card)
    if card.stage is Stage.ACCEPTED or not seen.faults:
        raise Refusal(f"“{card.title}” has nothing to override.")
    cards.note(step, card, Change.OVERRIDDEN, Actor.OWNER, ", ".join(seen.faults))
    card = _accept(step, card, Actor.OWNER).with_round(override=seen.faults)
    if card.branch and seen.files and not cards.project_of(step, card).auto_merge:
        cards.announce(step, cards.move(step, card, Stage.ACCEPTED), Notice.DECISION_NEEDED)
    else:
        cards.move(step, card, Stage.APPROVED)


def rework_for_owner(step: Step, card: Card) -> None:
    """A tap gives no reason. Unless the worker has something else to go on, the owner is asked for one."""
    has_reason = card.notes or card.round.verdict is Verdict.REWORK
    if has_reason or (_evidence_for(card).faults and not card.round.override):
        send_back(step, card, Actor.OWNER, "")
    else:
        cards.ask_owner(step, card, Cause.NEEDS_FEEDBACK)


def send_back(step: Step, card: Card, by: Actor, reason: str, *, new_worker: bool = False) -> Card:
    """Rework, unless it has had its rounds or has brought the same diff twice: then the owner is asked."""
    if by is Actor.OWNER or (card.hold and card.hold.by is not Actor.PM):
        card = replace(card, rounds_forgiven=len(card.rounds))
    card = replace(cards.suspend(step, card), hold=None, obstacle="", version=card.version + 1)
    if reason or card.round.verdict is not Verdict.REWORK:
        card = card.with_round(verdict=Verdict.REWORK, verdict_by=by, reason=reason, override=())
    cards.note(step, card, Change.SENT_BACK, by, reason)
    seen, counted = card.evidence, len(card.rounds) - card.rounds_forgiven
    earlier = (round.evidence.tree for round in card.rounds[:-1] if round.evidence)
    if counted and seen and any(map(seen.is_of, earlier)) and by is Actor.PM and not new_worker:
        cause = Cause.SAME_DIFF
    elif counted >= step.fleet.max_rounds:
        cause = Cause.ROUND_LIMIT
    else:
        return cards.move(step, card, Stage.RESUMING)
    return cards.ask_owner(step, cards.move(step, card, Stage.AWAITING_VERDICT), cause)
