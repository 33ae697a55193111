"""The ask machine. An ask is decided once: by an owner's tap, a rule, its timeout or the desk.

A tap names its ask, so it can never answer a later one. A seat may have several requests open, of which its
screen shows one at a time, and one of those that are known only from the screen.
"""

from dataclasses import replace

from openarms.core import allowances, ask_events, chat_events, runs
from openarms.core.actions import CloseAsk, InterruptTurn, PressKeys, ShowAsk
from openarms.core.ask import Ask, AskKind, Key, Outcome, Permission
from openarms.core.model import Seat, TimerKind
from openarms.core.notices import Button, Verb
from openarms.core.state import State
from openarms.core.step import Refusal, Step

_OUTCOMES = {
    Verb.ALLOW: Outcome.ALLOWED,
    Verb.ALLOW_FOR_CARD: Outcome.ALLOWED_FOR_CARD,
    Verb.DENY: Outcome.DENIED,
    Verb.CHOOSE: Outcome.CHOSEN,
    Verb.KEY: Outcome.KEY_PRESSED,
    Verb.SAVE_DRAFT: Outcome.SAVED,
}
VERBS = tuple(_OUTCOMES)

_GO_ON = "Go on with the turn before this one without it, or say why you cannot. Do not try it another way."
REFUSALS = {
    Outcome.DENIED: "The person did not allow that.",
    Outcome.EXPIRED: "Nobody answered in time, so that was not allowed.",
}


def of_seat(state: State, seat: str) -> list[Ask]:
    """Those that hold its agent up."""
    return [ask for ask in state.asks if ask.seat == seat and ask.kind is not AskKind.SCREEN]


def buttons(ask: Ask) -> tuple[Button, ...]:
    def button(verb: Verb, choice: str = "", label: str = "") -> Button:
        return Button(verb, subject=f"{ask.id}.{choice}", label=label)

    if ask.kind is AskKind.APPROVAL:
        return tuple(map(button, (Verb.ALLOW, Verb.DENY, *([Verb.ALLOW_FOR_CARD] if ask.card else []))))
    if ask.kind is AskKind.DRAFT:
        return (button(Verb.SAVE_DRAFT),)
    if not (ask.sight and ask.launch):
        return ()
    choices = (button(Verb.CHOOSE, str(number), label) for number, label in enumerate(ask.sight.choices))
    return (*choices, *(button(Verb.KEY, key) for key in Key))


def request(step: Step, seat: Seat, id: str, permission: Permission) -> None:
    ask = replace(_new(step, seat, id, AskKind.APPROVAL), permission=permission)
    for seen in of_seat(step, seat.id):
        if seen.sight and not seen.outcome:
            _close(step, seen, Outcome.GONE)
    rule = allowances.rule_for(step.fleet, step.fleet.seats[seat.id], step.cards.get(ask.card), permission)
    if seat.running_turn and not step.run_in(seat):
        _decide(step, ask, Outcome.DENIED, "its turn was stopped")
    elif rule:
        _decide(step, ask, Outcome.ALLOWED, rule)
    else:
        _open(step, ask)


def screen_seen(step: Step, event: ask_events.ScreenSeen) -> None:
    if not (seat := step.seats.get(event.seat)):
        return
    ask = replace(_new(step, seat, step.mint(), event.kind), sight=event.sight, launch=event.launch)
    if event.kind is AskKind.SCREEN:
        for waiting in of_seat(step, seat.id):
            # Its first message may have been deleted, or be far up the topic.
            if waiting.permission and not waiting.outcome:
                step.do(ShowAsk(step.asks.put(replace(waiting, shown=None)).id))
        for earlier in step.asks:
            if (earlier.seat, earlier.kind, earlier.outcome) == (seat.id, AskKind.SCREEN, None):
                _close(step, earlier, Outcome.GONE)
        _open(step, replace(ask, asked_in=event.asked_in, card=None, title=""))
    elif seat.launch == event.launch and {other.id for other in of_seat(step, seat.id)} <= {*event.beside}:
        _open(step, ask)


def _new(step: Step, seat: Seat, id: str, kind: AskKind) -> Ask:
    run = step.run_in(seat) or next((run for run in step.runs if run.seat == seat.id), None)
    # What is typed at the desk is no card's work, and gets none of its allowances.
    card = step.cards.get(seat.turn.card if seat.turn and seat.running_turn else None)
    asked_in = (
        run.asked_in if run and step.sessions[run.asked_in].place else seat.topic or step.desk_topic(seat.id)
    )
    ask = Ask(id, kind, seat.id, seat.launch, asked_in, step.now, seat.running_turn)
    return replace(ask, card=card.id, title=card.title) if card else ask


def _open(step: Step, ask: Ask) -> None:
    step.asks.put(ask)
    step.start_timer(TimerKind.ASK, ask.id, step.fleet.times.approval)
    step.do(ShowAsk(ask.id))


def answered(step: Step, event: ask_events.AskAnswered) -> None:
    ask = step.asks.get(event.ask)
    offered = [(button.verb, button.subject) for button in buttons(ask)] if ask and not ask.outcome else []
    if not ask or (event.verb, f"{event.ask}.{event.choice}") not in offered:
        raise Refusal("That request has expired, or has been answered.")
    step.record(event)
    if event.verb is Verb.ALLOW_FOR_CARD and ask.permission and (card := step.cards.get(ask.card)):
        step.cards.put(replace(card, allowed=(*card.allowed, allowances.allowance(ask.permission))))
    _decide(step, replace(ask, choice=event.choice), _OUTCOMES[event.verb])


def take_reply(step: Step, message: chat_events.UserMessageReceived) -> bool:
    """Words in reply to a question are never typed into its dialog.

    They wait as a turn of their own, unless closing the dialog ends the turn, which then goes on with them.
    """
    meant = (message.place.chat, message.reply_to)
    shown = (ask for ask in step.asks if ask.shown and (ask.shown.place.chat, ask.shown.message) == meant)
    if not (ask := next((ask for ask in shown if ask.kind is AskKind.DIALOG and not ask.outcome), None)):
        return False
    if reply := runs.receive(step, message, seat=ask.seat):
        sequel = f"Go on with the turn before this one. The person answers in their own words:\n{reply.text}"
        _dismiss(step, ask, Outcome.REPLIED, sequel, reply.id)
    return True


def expire(step: Step, ask: Ask) -> None:
    """A dialog outside a turn, such as a login, can wait for ever."""
    if ask.kind is AskKind.APPROVAL:
        _decide(step, ask, Outcome.EXPIRED)
    elif ask.kind is AskKind.DIALOG:
        _dismiss(step, ask, Outcome.EXPIRED, f"Nobody answered your question in time. {_GO_ON}")
    elif ask.kind is AskKind.SCREEN:
        _close(step, ask, Outcome.EXPIRED)


def _dismiss(step: Step, ask: Ask, outcome: Outcome, sequel: str, reply: str = "") -> None:
    seat = step.seats[ask.seat]
    if ask.sight and step.fleet.seats[seat.id].dismisses_dialogs and (run := step.run_taken_by(seat.id)):
        _continue_with(step, seat, sequel, reply)
        step.do(InterruptTurn(seat.launch, run.id, at_dialog=ask.sight.digest))
        _close(step, ask, outcome)


def _continue_with(step: Step, seat: Seat, sequel: str, reply: str = "") -> None:
    if seat.turn and seat.running_turn:
        step.seats.put(replace(seat, turn=replace(seat.turn, sequel=sequel, reply=reply)))


def _decide(step: Step, ask: Ask, outcome: Outcome, rule: str = "") -> None:
    if rule:
        step.record(ask_events.AskClosed(ask.id, outcome, rule))
    if ask.permission and ask.permission.held:
        _close(step, ask, outcome)
        return
    if ask.permission and outcome.denies and step.fleet.seats[ask.seat].denial_ends_turn:
        sequel = f"You asked for this:\n{ask.permission.text}\n\n{REFUSALS[outcome]} {_GO_ON}"
        _continue_with(step, step.seats[ask.seat], sequel)
    step.stop_timer(TimerKind.ASK, ask.id)
    step.asks.put(replace(ask, outcome=outcome, pressing=True))
    step.do(PressKeys(ask.id))
    if ask.permission and ask.shown and overtaken(step, ask):
        # Its dialog may be a long way behind the others.
        step.do(CloseAsk(ask.id, ask.shown))


def pressed(step: Step, event: ask_events.AskPressed) -> None:
    if not ((ask := step.asks.get(event.ask)) and ask.outcome):
        return
    seat = step.seat_of(ask.launch)
    if seat and ask.outcome.denies and not event.pressed:
        _continue_with(step, seat, "")
    if event.sight and seat:
        done = step.asks.put(replace(ask, pressing=False))
        _open(step, replace(done, id=step.mint(), turn=seat.running_turn, sight=event.sight, outcome=None))
    else:
        _close(step, ask, ask.outcome if event.pressed else Outcome.GONE)


def overtaken(state: State, ask: Ask) -> bool:
    """Whether another of the seat's asks is on its screen, or in line for it."""
    return any(other.id != ask.id and other.on_screen for other in of_seat(state, ask.seat))


def vanished(step: Step, event: ask_events.AskVanished) -> None:
    if (ask := step.asks.get(event.ask)) and not ask.outcome:
        _close(step, ask, Outcome.GONE)


def moved_to_screen(step: Step, event: ask_events.AskMovedToScreen) -> None:
    if (ask := step.asks.get(event.ask)) and ask.permission and not overtaken(step, ask):
        step.asks.put(replace(ask, permission=replace(ask.permission, held=False, on_screen=True)))


def shown(step: Step, event: ask_events.AskShown) -> None:
    if ask := step.asks.get(event.ask):
        step.asks.put(replace(ask, shown=event.shown))
    else:
        step.do(CloseAsk(event.ask, event.shown))


def clear_screen(step: Step, seat: Seat) -> None:
    for ask in of_seat(step, seat.id):
        if ask.on_screen and not ask.outcome:
            _close(step, ask, Outcome.GONE)


def turn_ended(step: Step, seat: Seat, *, answered: bool) -> None:
    """After an answer, a hook that still waits may be a subagent's, which works on in the background."""
    for ask in of_seat(step, seat.id):
        if not (ask.outcome or (answered and ask.permission and ask.permission.held)):
            _close(step, ask, Outcome.GONE)


def follow_seats(step: Step) -> None:
    """An ask ends with the launch that raised it. One of a stopped turn can no longer be allowed."""
    for ask in step.asks:
        if ask.outcome:
            continue
        seat = step.seats.get(ask.seat)
        if not seat or (ask.launch and seat.launch != ask.launch):
            _close(step, ask, Outcome.GONE)
        elif ask.permission and seat.running_turn and not step.run_in(seat):
            # The interrupt dismisses a dialog. A key of ours as well would be one too many.
            _close(step, ask, Outcome.DENIED)


def _close(step: Step, ask: Ask, outcome: Outcome) -> None:
    step.stop_timer(TimerKind.ASK, ask.id)
    step.asks.put(replace(ask, outcome=outcome, pressing=False))
    step.record(ask_events.AskClosed(ask.id, outcome))
    if ask.shown:
        step.do(CloseAsk(ask.id, ask.shown))
