"""What OpenArms sees for itself. Evidence is of one exact content, and a later change voids it."""

from dataclasses import replace

from openarms.core import briefs, cards, runs
from openarms.core.actions import GatherEvidence, SaveWork
from openarms.core.card import Card, Evidence, Stage, Verdict
from openarms.core.card_events import Change, EvidenceGathered, WorkSaved
from openarms.core.model import Cause, RunKind
from openarms.core.notices import Notice
from openarms.core.step import Step

# In one round. Past it, something is still writing, and each new look would cost a turn of the PM.
MAX_VOIDS = 2
_RESTS_ON_EVIDENCE = (Stage.AWAITING_VERDICT, Stage.ACCEPTED, Stage.APPROVED)


def gather(step: Step, card: Card) -> None:
    card = cards.move(step, card, Stage.CHECKING, attempt=step.mint())
    step.do(GatherEvidence(card.id, card.attempt, bool(step.seats_working_on(card))))


def take(step: Step, event: EvidenceGathered) -> None:
    if not (card := cards.awaiting(step, event)):
        return
    step.record(event, card.session_id)
    before, seen = card.evidence, event.evidence
    card = replace(card, version=card.version + 1).with_round(evidence=seen)
    if seen != before:
        _tell_story(step, card, seen)
    # Work in place that was accepted is looked at once more, since other cards share its folder.
    if before and card.round.verdict is Verdict.ACCEPT:
        # With no tree, tampering cannot be seen, and only the owner may accept that.
        no_new_doubt = set(seen.touched) <= set(before.touched) and (seen.tree or not before.tree)
        if no_new_doubt and set(seen.faults) <= set(card.round.override):
            cards.announce(step, cards.finish(step, card), Notice.CARD_DONE)
            return
        cards.note(step, card, Change.VOIDED)
    cards.move(step, _undecided(card), Stage.AWAITING_VERDICT)


def _tell_story(step: Step, card: Card, seen: Evidence) -> None:
    if seen.faults:
        cards.note(step, card, Change.FAILED, detail=", ".join(seen.faults))
    elif seen.results:
        cards.note(step, card, Change.PASSED, detail=", ".join(r.check.name for r in seen.results))
    else:
        cards.note(step, card, Change.UNCHECKED)
    if seen.touched:
        cards.note(step, card, Change.TAMPERED, detail=", ".join(touched.path for touched in seen.touched))


def request_review(step: Step, card: Card) -> None:
    run = runs.for_pm(
        step, RunKind.REVIEW, briefs.review_request(card), card.asked_in, card.asked_in, card.id
    )
    step.cards.put(card.with_round(pm_run_id=run.id))


def void(step: Step, card: Card) -> None:
    """The verdict and the owner's tap were for other content, and go with the evidence."""
    cards.note(step, card, Change.VOIDED)
    accepted, voids = card.round.verdict is Verdict.ACCEPT, card.round.voids + 1
    cards.end_runs(step, card)
    card = replace(_undecided(card).with_round(evidence=None, voids=voids), version=card.version + 1)
    card = cards.move(step, card, Stage.CHECKING)
    if voids > MAX_VOIDS:
        cards.ask_owner(step, card, Cause.KEEPS_CHANGING)
    elif accepted:
        cards.announce(step, card, Notice.EVIDENCE_VOID)


def _undecided(card: Card) -> Card:
    card = card.with_round(verdict=None, verdict_by=None, reason="", override=(), pm_run_id=None)
    return replace(card, obstacle="")


def save(step: Step, card: Card) -> None:
    if card.branch and card.project:
        step.do(SaveWork(card.id, card.project, card.branch))


def worker_left(step: Step, card: Card) -> None:
    """A worker that was stopped, or went on after its report, may have left changes that nothing has seen."""
    gathering = any(isinstance(a, GatherEvidence) and a.card == card.id for a in step.actions.values())
    if not gathering and not card.quarantine:
        save(step, card)


def take_saved(step: Step, event: WorkSaved) -> None:
    card = step.cards.get(event.card)
    if not (card and card.stage in _RESTS_ON_EVIDENCE and card.evidence) or card.pause:
        return
    if not card.evidence.is_of(event.tree):
        void(step, card)
