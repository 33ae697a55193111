"""From an approved branch to the base branch: built and checked aside, and only then fast-forwarded."""

from dataclasses import replace

from openarms.core import cards, evidence, verdicts
from openarms.core.actions import BuildMerge, FastForward, RunAfterMerge
from openarms.core.card import Card, Stage
from openarms.core.card_events import (
    AfterMergeRan,
    Change,
    MergeBuilt,
    MergeLanded,
    MergeOvertaken,
    WorkFailed,
)
from openarms.core.model import Actor, Cause
from openarms.core.notices import Notice
from openarms.core.step import Step


def build(step: Step, card: Card) -> None:
    card = cards.move(step, card, Stage.MERGING, attempt=step.mint())
    step.do(BuildMerge(card.id, card.attempt))


def built(step: Step, event: MergeBuilt) -> None:
    if not (card := cards.awaiting(step, event)):
        return
    step.record(event, card.session_id)
    failing = tuple(r for r in event.results if not r.passed and r.check.name not in card.round.override)
    if not (card.evidence and card.evidence.is_of(event.tree)):
        evidence.void(step, card)
    elif event.conflicts:
        cards.note(step, card, Change.CONFLICTED, detail=", ".join(event.conflicts))
        _send_back(step, card.with_round(conflicts=event.conflicts))
    elif failing:
        cards.note(step, card, Change.MERGE_FAILED, detail=", ".join(r.check.name for r in failing))
        _send_back(step, card.with_round(merge_failures=failing))
    elif not card.evidence.files:
        cards.announce(step, cards.finish(step, card), Notice.CARD_DONE)
    else:
        # The owner may have tapped Merge again on a round whose first merge went wrong.
        card = card.with_round(conflicts=(), merge_failures=())
        card = cards.move(step, card, Stage.LANDING, attempt=step.mint())
        step.do(FastForward(card.id, card.attempt, event.commit))


def _send_back(step: Step, card: Card) -> None:
    if not (card := verdicts.send_back(step, card, Actor.OPENARMS, "")).hold:
        cards.announce(step, card, Notice.MERGE_SENT_BACK)


def landed(step: Step, event: MergeLanded) -> None:
    if not (card := cards.awaiting(step, event)):
        return
    step.record(event, card.session_id)
    cards.note(step, card, Change.MERGED, detail=card.base)
    cards.announce(
        step, cards.finish(step, replace(card, merged=event.commit)), Notice.CARD_MERGED, base=card.base
    )
    if card.project and cards.project_of(step, card).after_merge:
        step.do(RunAfterMerge(card.id, card.project, card.title, card.asked_in))


def overtaken(step: Step, event: MergeOvertaken) -> None:
    if card := cards.awaiting(step, event):
        step.record(event, card.session_id)
        cards.move(step, card, Stage.ACCEPTED if card.quarantine else Stage.APPROVED)


def failed(step: Step, event: WorkFailed) -> None:
    if not (card := cards.awaiting(step, event)):
        return
    step.record(event, card.session_id)
    if card.stage in (Stage.MERGING, Stage.LANDING):
        cards.note(step, card, Change.MERGE_REFUSED, detail=event.error)
        card = cards.move(step, replace(card, obstacle=event.error), Stage.ACCEPTED)
        cards.announce(step, card, Notice.DECISION_NEEDED)
    else:
        cards.ask_owner(step, card, Cause.TROUBLE, event.error)


def after_merge_ran(step: Step, event: AfterMergeRan) -> None:
    if event.result.passed:
        return
    step.tell(event.asked_in, Notice.AFTER_MERGE_FAILED, title=event.title, detail=event.result.output[-300:])
    if card := step.cards.get(event.card):
        step.record(event, card.session_id)
        cards.note(step, step.cards.put(replace(card, after_merge_failed=True)), Change.AFTER_MERGE_FAILED)
