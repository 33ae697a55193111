"""What OpenArms writes to agents about cards. A worker's words and a check's output are always quoted,
so that neither can pass for OpenArms's own.
"""

from openarms.core.fleet import Check
from openarms.core.model import Card, CheckResult, Round, Stage
from openarms.core.state import State

_STANDING = {
    Stage.QUEUED: "waiting for a worker",
    Stage.SENT_BACK: "sent back, and waiting for its worker",
    Stage.WORKING: "with its worker",
    Stage.CHECKING: "being checked",
    Stage.AWAITING_VERDICT: "waiting for the PM's verdict",
    Stage.AWAITING_RECHECK: "accepted, and waiting for its checks to run again",
    Stage.DONE: "done",
    Stage.ARCHIVED: "archived",
}


def standing(card: Card) -> str:
    return "on hold" if card.held else _STANDING[card.stage]


def contract(card: Card, checks: tuple[Check, ...]) -> str:
    """The turn that opens a round. It stands alone, since the worker may have been restarted."""
    parts = [f"Card: {card.title}"]
    if card.rounds:
        parts.append(f"Round {len(card.rounds) + 1}. The PM sent the work back:\n{card.round.reason}")
        parts += [_result(result) for result in card.round.failing]
    parts.append(f"Instructions:\n{card.instructions}")
    if checks:
        commands = "\n".join(f"- {check.name}: {check.command}" for check in checks)
        parts.append(f"OpenArms will run these checks itself:\n{commands}")
    parts.append("When you have finished or are blocked, call openarms_report and end your turn.")
    return "\n\n".join(parts)


def review_request(card: Card, *, after_acceptance: bool) -> str:
    opening = f"Card {card.id}, “{card.title}”: {card.seat} has ended round {len(card.rounds)}."
    if after_acceptance:
        opening += " You accepted it, but the checks did not pass when they ran again."
    choices = "rework or hold (accept is refused while a check fails)"
    if not card.round.failing:
        choices = "accept, rework or hold"
    closing = f"Call openarms_review for card {card.id} with {choices}. Then tell the person where it stands."
    return "\n\n".join([opening, *_evidence(card.round), closing])


def details(card: Card) -> str:
    parts = [f"Card {card.id}, “{card.title}”, is {standing(card)}.", f"Instructions:\n{card.instructions}"]
    for number, round in enumerate(card.rounds, 1):
        parts += [f"Round {number}", *_evidence(round)]
        if round.verdict:
            parts.append(f"Verdict: {round.verdict}. {round.reason}")
    return "\n\n".join(parts)


def overview(state: State) -> str:
    lines = [f"{card.id}. {card.title} [{card.lane}]: {standing(card)}" for card in state.cards]
    lines = lines or ["There are no cards."]
    for worker in state.fleet.workers:
        seat = state.seats[worker.name]
        condition = "not running" if not seat.ready else "free" if seat.idle else "busy"
        where = f"project {worker.project}" if worker.project else worker.folder
        lines.append(f"Worker {worker.name} ({where}) is {condition}.")
    return "\n".join(lines)


def _evidence(round: Round) -> list[str]:
    parts = []
    if report := round.report:
        extras = {
            "Reviewed": report.reviewed,
            "Verified": report.verified,
            "Blocked": report.blocked,
            "Next": report.next,
        }
        said = [report.summary, *(f"{label}: {text}" for label, text in extras.items() if text)]
        parts.append("The worker says (its own word, not evidence):\n" + _quote("\n".join(said)))
    if round.mishap:
        parts.append("The worker's turn did not end well:\n" + _quote(round.mishap))
    if round.results == ():
        parts.append("Unchecked: there are no checks for this work, so OpenArms verified nothing.")
    return parts + [_result(result) for result in round.results or ()]


def _result(result: CheckResult) -> str:
    if result.passed:
        outcome = "passed"
    elif result.exit_code is None:
        outcome = "failed: it ran out of time"
    else:
        outcome = f"failed with exit status {result.exit_code}"
    line = f"OpenArms ran the check “{result.check.name}” ({result.check.command}), and it {outcome}."
    return f"{line}\n{_quote(result.output)}" if result.output.strip() else line


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip().splitlines())
