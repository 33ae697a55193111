"""Feeds the reducer by hand, with a clock that moves only when told to."""

from itertools import count

from openarms.core import events
from openarms.core.fleet import Check, Fleet, Place, Role, SeatSpec, Times
from openarms.core.model import CheckResult
from openarms.core.reducer import reduce
from openarms.core.state import State

GENERAL = Place(-100)
TESTS = Check("tests", "pytest")


def fleet(*workers, pm="pm", project="app", checks=(TESTS,), **times):
    seats = {pm: SeatSpec(pm, Role.PM, "/desk")}
    seats |= {name: SeatSpec(name, Role.WORKER, "/app", project) for name in workers}
    return Fleet(seats, {project: checks}, GENERAL, Times(**times))


def snapshot(state):
    return {kind: list(table) for kind, table in state.tables.items()}


class World:
    def __init__(self, fleet):
        self.state = State(fleet)
        self.now = 0.0
        self.actions, self.log = [], []
        self._nonces = (f"n{number}x" for number in count())
        self.restart(fleet)

    def feed(self, event):
        step = reduce(self.state, event, self.now, next(self._nonces))
        self.state.absorb(step)
        self.actions += step.actions.values()
        self.log += step.log
        return step.reply

    def restart(self, fleet):
        self.state.fleet = fleet
        self.feed(events.DaemonStarted())
        for seat in self.state.seats:
            if not seat.ready:
                self.boot(seat.id)

    def boot(self, seat):
        self.feed(events.SeatLaunched(self.state.seats[seat].launch, "%1"))
        self.hook(seat, "ready")

    def wait(self, seconds):
        end = self.now + seconds
        while due := [timer for timer in self.state.timers if timer.due <= end]:
            timer = min(due, key=lambda timer: timer.due)
            self.now = timer.due
            self.feed(events.TimerFired(timer.kind, timer.subject, timer.due))
        self.now = end

    def say(self, text, place=GENERAL):
        self.feed(events.UserMessageReceived(text, "You", place, self.now))

    def hook(self, seat, kind, text=""):
        self.feed(events.HookReported(self.state.seats[seat].launch, events.HookKind(kind), text))

    def run_of(self, seat):
        turn = self.state.seats[seat].turn
        return turn and self.state.runs.get(turn.run_id)

    def take(self, seat):
        self.hook(seat, "prompt", f"turn: {self.state.seats[seat].turn.turn_id}")

    def typed(self, seat):
        self.feed(events.TurnTyped(self.state.seats[seat].launch, self.run_of(seat).id))

    def finish(self, seat, answer="Done."):
        self.take(seat)
        self.hook(seat, "answer", answer)

    def lose(self, seat):
        self.feed(events.SeatLost(self.state.seats[seat].launch, "it crashed"))

    def checks_end(self, card, exit_code):
        attempt = self.state.cards[card].check_attempt
        self.feed(events.ChecksFinished(card, attempt, (CheckResult(TESTS, exit_code, ""),)))

    def done(self, kind):
        return [action for action in self.actions if isinstance(action, kind)]
