"""A worker's part of a round: the files are prepared, it works, it may ask, and it reports.

A turn that is cut short by a crash, a usage limit or a person spends no round.
"""

from dataclasses import replace

from openarms.core import briefs, cards, evidence, media, runs, seats
from openarms.core.actions import PrepareWork
from openarms.core.card import Card, Report, Round, Stage, Verdict
from openarms.core.card_events import ActionProposed, Change, QuestionAsked, WorkPrepared, WorkReported
from openarms.core.fleet import SeatSpec
from openarms.core.model import Actor, Cause, Run, RunKind, TimerKind
from openarms.core.notices import Notice
from openarms.core.step import Ending, Refusal, Reply, Step

# In one round. Past them, an agent is more likely to be going in circles than getting anywhere.
MAX_RESTARTS = 2
MAX_QUESTIONS = 5
MAX_PROPOSALS = 5

_RESTARTED = "You stopped in the middle of this card and were started again. Your files are as you left them."


def prepare(step: Step, card: Card, worker: SeatSpec) -> None:
    if worker.name != card.seat:
        card = replace(card, seat=worker.name, conversation="")
    if worker.copy and not card.branch:
        card = replace(card, branch=_branch_name(card, step.mint()))
    card = cards.move(step, card, Stage.PREPARING, attempt=step.mint())
    step.do(PrepareWork(card.id, card.attempt))


def _branch_name(card: Card, unique: str) -> str:
    words = "".join(letter if letter.isalnum() else " " for letter in card.title[:30].lower()).split()
    # Another home may use the same repository, and its cards have the same numbers.
    return "openarms/" + "-".join([card.id, *words, unique[:4]])


def begin(step: Step, event: WorkPrepared) -> None:
    if not (card := cards.awaiting(step, event)):
        return
    step.record(event, card.session_id)
    if card.baseline is None or event.baseline:
        card = replace(card, baseline=event.baseline, base=event.base)
    if not (worker := step.fleet.seats.get(card.seat or "")):
        cards.suspend(step, card)
        return
    if worker.name not in card.workers:
        card = replace(card, workers=(*card.workers, worker.name))
    new = not card.rounds or card.round.verdict is Verdict.REWORK
    if new:
        card = replace(card, rounds=(*card.rounds, Round(worker.name, step.now)))
    if event.conflicts:
        card = card.with_note(Actor.OPENARMS, briefs.conflict_note(card, event.conflicts))
    if event.setup_failure:
        card = card.with_note(Actor.OPENARMS, briefs.setup_note(event.setup_failure))
    run_id = runs.new_id(step)
    card = card.with_round(seat=worker.name, run_id=run_id, notes=card.round.notes + card.notes)
    card = replace(card, notes=(), conversation=seats.converse(step, worker.name, card.conversation))
    text = briefs.contract(card, cards.checks_of(step, card), resumed=not new)
    card = card.with_round(report=None, mishap="")
    run = Run(run_id, card.session_id, worker.name, RunKind.WORK, "PM", text, card.asked_in, card.id)
    runs.enqueue(step, replace(run, files=card.files))
    cards.note(step, cards.move(step, card, Stage.WORKING), Change.STARTED if new else Change.CONTINUED)


def _in_hand(step: Step, worker: str) -> Card:
    card = cards.held_by(step, worker)
    if card.stage in (Stage.ASKING, Stage.RESUMING):
        raise Refusal("End your turn now. What you are waiting for comes as your next turn.")
    if card.stage is not Stage.WORKING:
        raise Refusal("This round has already gone to review. End your turn.")
    return card


def take_report(step: Step, event: WorkReported) -> None:
    card = _in_hand(step, event.caller)
    step.record(event, card.session_id, card.round.run_id or "")
    summary, paths = media.take(event.report.summary)
    if run := step.runs.get(card.round.run_id):
        media.send_for(step, run, paths)
    report = replace(event.report, summary=summary or media.ONLY_FILES)
    cards.note(step, card, Change.REPORTED, Actor.WORKER, report.summary)
    step.cards.put(card.with_round(report=report))
    # Checks mean more once the worker has stopped editing, so it gets a moment to end its turn.
    step.start_timer(TimerKind.REPORTED, card.id, step.fleet.times.wind_down)
    step.reply = Reply("Reported. End your turn now and change nothing more: OpenArms runs the checks next.")


def take_question(step: Step, event: QuestionAsked) -> None:
    card = _in_hand(step, event.caller)
    if len(card.round.questions) >= MAX_QUESTIONS:
        raise Refusal("You have asked all that a round allows. Call openarms_report and say what blocks you.")
    cards.note(step, card, Change.ASKED, Actor.WORKER, event.question)
    questions = (*card.round.questions, event.question)
    cards.move(step, card.with_round(questions=questions, pm_run_id=None), Stage.ASKING)
    step.reply = Reply("Asked. End your turn now: the answer comes as your next turn.")


def put_question(step: Step, card: Card) -> None:
    # In the card's own session, which has no topic: the PM's answer is for the worker.
    run = runs.for_pm(step, RunKind.QUESTION, briefs.question(card), card.session_id, card.asked_in, card.id)
    step.cards.put(card.with_round(pm_run_id=run.id))


def answer(step: Step, card: Card, by: Actor, text: str) -> Card:
    cards.note(step, card, Change.ANSWERED, by, text)
    card = card.with_note(by, briefs.answer_note(card, text))
    return cards.move(step, card.with_round(pm_run_id=None), Stage.RESUMING)


def take_proposal(step: Step, event: ActionProposed) -> None:
    card = _in_hand(step, event.caller)
    if len(card.round.proposals) >= MAX_PROPOSALS:
        raise Refusal("You have proposed all that a round allows. Put the rest in your report.")
    step.record(event, card.session_id)
    cards.note(step, card, Change.PROPOSED, Actor.WORKER, event.action)
    step.cards.put(card.with_round(proposals=(*card.round.proposals, event.action)))
    text = briefs.proposal(card, event.action, event.reason)
    runs.for_pm(step, RunKind.PROPOSAL, text, card.asked_in, card.asked_in, card.id)
    step.reply = Reply(
        "Passed to the PM. That is not permission: do not do it yourself. Go on with the rest."
    )


def run_ended(step: Step, card: Card, ending: Ending) -> None:
    if ending.run.id == card.round.run_id and card.stage is Stage.WORKING:
        _turn_ended(step, card, ending)
    elif ending.run.kind is RunKind.PROPOSAL and ending.cause is Notice.USAGE_LIMIT and not card.quarantine:
        runs.try_again(step, ending.run)
    elif ending.run.id != card.round.pm_run_id:
        return
    elif ending.cause is Notice.USAGE_LIMIT:
        # It is put to the PM again, and waits there for the limit to end.
        step.cards.put(card.with_round(pm_run_id=None))
    elif card.stage is Stage.ASKING and ending.answer:
        answer(step, card, Actor.PM, ending.answer)
    elif card.stage is Stage.ASKING:
        cards.ask_owner(step, card, Cause.QUESTION)
    elif card.stage is Stage.AWAITING_VERDICT:
        step.cards.put(replace(card, since=step.now))
        cards.announce(step, card, Notice.VERDICT_PENDING)


def _turn_ended(step: Step, card: Card, ending: Ending) -> None:
    round = card.round
    stopped = ending.cause in (Notice.SEAT_STOPPED, Notice.NEVER_CONFIRMED)
    if round.report is None and ending.cause is Notice.USAGE_LIMIT:
        cards.move(step, card, Stage.RESUMING)
    elif round.report is None and stopped and round.restarts < MAX_RESTARTS:
        seat = step.seats.get(round.seat)
        cards.note(step, card, Change.WORKER_STOPPED, detail=seat.trouble if seat else "")
        if not round.restarts and seat and seat.trouble and not step.fleet.seats[seat.id].adopted:
            cards.announce(step, card, Notice.WORKER_RESTARTED, seat=seat.id, detail=seat.trouble)
        card = card.with_round(restarts=round.restarts + 1).with_note(Actor.OPENARMS, _RESTARTED)
        cards.move(step, card, Stage.RESUMING)
    else:
        if round.report is None and ending.answer:
            cards.note(step, card, Change.REPORTED, Actor.WORKER, ending.answer)
            card = card.with_round(report=Report(ending.answer))
        if ending.mishap:
            cards.note(step, card, Change.MISHAP, detail=ending.mishap)
        end_work(step, card.with_round(mishap=ending.mishap))


def end_work(step: Step, card: Card) -> None:
    """Feedback that came during the turn is heard before the work is judged."""
    if card.notes:
        cards.move(step, card, Stage.RESUMING)
    else:
        evidence.gather(step, card.with_round(ended_at=step.now))
