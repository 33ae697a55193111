"""The card machine: from a contract, through rounds of work and checks, to a verdict.

    QUEUED -> WORKING -> CHECKING -> AWAITING_VERDICT -> DONE -> ARCHIVED
                 ^          ^  |        |       |          ^
                 |          |  '--------|-------|----------'  accepted, and the checks pass again
                 |          '- AWAITING_RECHECK |             accepted on stale evidence
                 '------------------------- SENT_BACK         rework

A card reaches DONE only on results that OpenArms saw, none of them failing or stale.
"""

from dataclasses import replace

from openarms.core import briefs, events, runs
from openarms.core.actions import Notice, RunChecks
from openarms.core.fleet import SeatSpec, overlap
from openarms.core.model import Card, Report, Round, Run, RunKind, RunStatus, Stage, TimerKind, Verdict
from openarms.core.state import State
from openarms.core.step import Ending, Refusal, Reply, Step


def find(state: State, name: str) -> Card:
    """The card with this number or title. Among equal titles, an open card is meant."""
    name = " ".join(name.split())
    if card := state.cards.get(name.removeprefix("#")):
        return card
    titled = [card for card in state.cards if card.title.casefold() == name.casefold()]
    titled = [card for card in titled if card.open] or titled[-1:]
    if not titled:
        raise Refusal(f"No card on the board is called “{name}”. openarms_board lists them.")
    if len(titled) > 1:
        numbers = ", ".join(card.id for card in titled)
        raise Refusal(f"Several open cards are called “{name}”. Use one of their numbers: {numbers}.")
    return titled[0]


def held_by(state: State, seat: str) -> Card:
    """The card whose round this worker is on."""
    run = state.run_taken_by(seat)
    if card := state.cards.get(run.card if run else None):
        return card
    raise Refusal("You are not working on a card.")


def move(step: Step, card: Card, stage: Stage) -> Card:
    moved = step.cards.put(replace(card, stage=stage, told_of_wait=False))
    if moved.lane is not card.lane:
        step.record(events.CardMoved(moved.lane), card.session_id)
    if stage in (Stage.QUEUED, Stage.SENT_BACK):
        step.start_timer(TimerKind.CARD_WAIT_NOTICE, card.id, step.fleet.times.wait_notice)
    else:
        step.stop_timer(TimerKind.CARD_WAIT_NOTICE, card.id)
    return moved


def start_round(step: Step, card: Card, worker: SeatSpec) -> None:
    for other in step.cards:
        if overlap(other.folder, card.folder) and other.stage is Stage.AWAITING_VERDICT:
            step.cards.put(other.with_round(stale=True))
    text = briefs.contract(card, step.fleet.checks_of(card.project))
    run = Run(
        runs.new_id(step), card.session_id, worker.name, RunKind.WORK, "PM", text, card.asked_in, card.id
    )
    runs.enqueue(step, run)
    move(step, replace(card, seat=worker.name, rounds=(*card.rounds, Round(run.id))), Stage.WORKING)


def take_report(step: Step, event: events.WorkReported) -> None:
    card = held_by(step, event.caller)
    if card.stage is not Stage.WORKING:
        raise Refusal("This round has already gone to review. End your turn.")
    step.record(event, card.session_id, card.round.run_id)
    step.cards.put(card.with_round(report=event.report))
    # Checks mean more once the worker has stopped editing, so it gets a moment to end its turn.
    step.start_timer(TimerKind.REPORTED, card.id, step.fleet.times.wind_down)
    step.reply = Reply("Reported. End your turn now and change nothing more: OpenArms runs the checks next.")


def run_ended(step: Step, ending: Ending) -> None:
    card = step.cards.get(ending.run.card)
    if card is None:
        return
    if ending.run.id == card.round.run_id and card.stage is Stage.WORKING:
        report = card.round.report or (Report(ending.answer) if ending.answer else None)
        start_checks(step, card.with_round(report=report, mishap=ending.mishap))
    elif ending.run.id == card.round.review_run_id and ending.mishap and card.round.verdict is None:
        step.tell(card.asked_in, Notice.VERDICT_PENDING, title=card.title)


def start_checks(step: Step, card: Card) -> None:
    step.stop_timer(TimerKind.REPORTED, card.id)
    still_working = any(seat.turn and seat.turn.run_id == card.round.run_id for seat in step.seats)
    card = card.with_round(results=None, stale=still_working)
    card = move(step, replace(card, check_attempt=step.mint()), Stage.CHECKING)
    if checks := step.fleet.checks_of(card.project):
        step.do(RunChecks(card.id, card.check_attempt, card.folder, checks))
    else:
        take_results(step, events.ChecksFinished(card.id, card.check_attempt, ()))


def take_results(step: Step, event: events.ChecksFinished) -> None:
    card = step.cards.get(event.card)
    if card is None or card.stage is not Stage.CHECKING or card.check_attempt != event.attempt:
        return
    step.record(event, card.session_id)
    card = card.with_round(results=event.results)
    accepted = card.round.verdict is Verdict.ACCEPT
    if accepted and event.results and not card.round.failing:
        _finish(step, card)
        step.tell(card.asked_in, Notice.RECHECK_PASSED, title=card.title)
        return
    card = replace(card, stage=Stage.AWAITING_VERDICT).with_round(verdict=None, reason="")
    text = briefs.review_request(card, after_acceptance=accepted)
    run = Run(
        runs.new_id(step),
        card.asked_in,
        step.fleet.pm.name,
        RunKind.REVIEW,
        "OpenArms",
        text,
        card.asked_in,
        card.id,
    )
    step.cards.put(card.with_round(review_run_id=runs.enqueue(step, run).id))


def take_verdict(step: Step, event: events.VerdictGiven) -> None:
    card = find(step, event.card)
    if card.stage is not Stage.AWAITING_VERDICT:
        raise Refusal(f"“{card.title}” cannot take a verdict: it is {briefs.standing(card)}.")
    if event.verdict is Verdict.ACCEPT and card.round.failing:
        names = ", ".join(result.check.name for result in card.round.failing)
        raise Refusal(
            f"“{card.title}” cannot be accepted while a check fails ({names}). "
            "Send it back for rework, or hold it and tell the person."
        )
    step.record(event, card.session_id)
    card = step.cards.put(card.with_round(verdict=event.verdict, reason=event.reason))
    review = step.runs.get(card.round.review_run_id)
    if review and review.status is RunStatus.QUEUED:
        runs.cancel(step, review)
    match event.verdict:
        case Verdict.HOLD:
            reply = "is on hold. It stays in Review until you accept it or send it back."
        case Verdict.REWORK:
            move(step, card, Stage.SENT_BACK)
            reply = f"goes back to {card.seat}. End your turn; the new evidence will come to you."
        case Verdict.ACCEPT if _needs_recheck(step, card):
            move(step, card, Stage.AWAITING_RECHECK)
            reply = (
                "is not Done yet: its folder or its checks may have changed since they ran, so they run "
                "again. If they pass, it moves to Done and the person is told. If not, it comes back to you."
            )
        case Verdict.ACCEPT:
            _finish(step, card)
            reply = "is Done." if card.round.results else "is Done, unchecked. Tell the person both."
    step.reply = Reply(f"“{card.title}” {reply}")


def _needs_recheck(state: State, card: Card) -> bool:
    checks = state.fleet.checks_of(card.project)
    ran = tuple(result.check for result in card.round.results or ())
    return bool(checks) and (card.round.stale or ran != checks)


def _finish(step: Step, card: Card) -> None:
    move(step, card, Stage.DONE)
    step.start_timer(TimerKind.ARCHIVE, card.id, step.fleet.times.archive)
