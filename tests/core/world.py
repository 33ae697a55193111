"""Feeds the reducer by hand, with a clock that moves only when told to."""

from dataclasses import replace
from itertools import count

from openarms.core import card_events, chat_events, events, standing
from openarms.core.actions import SendNotice
from openarms.core.ask import Act, Permission
from openarms.core.card import CheckResult, Evidence, Stage, Verdict
from openarms.core.fleet import Check, Fleet, Place, Project, Role, SeatSpec, Times
from openarms.core.model import Actor
from openarms.core.notices import Verb
from openarms.core.reducer import reduce
from openarms.core.state import State

GENERAL = Place(-100)
TESTS = Check("tests", "pytest")
# Without one, every world would begin with a warning to the owner.
SANDBOX = ("sandbox",)


def fleet(*workers, pm="pm", project="app", checks=(TESTS,), **times):
    """Workers that share one plain folder."""
    seats = {pm: SeatSpec(pm, Role.PM, "/desk")}
    seats |= {name: SeatSpec(name, Role.WORKER, "/app", project) for name in workers}
    return Fleet(seats, {project: Project("/app", checks, check_wrapper=SANDBOX)}, GENERAL, Times(**times))


def git_fleet(*workers, auto_merge=False, hand_over=False, **times):
    """Workers with a worktree each, and no two of the same agent."""
    seats = fleet().seats | {
        name: SeatSpec(name, Role.WORKER, "/app", "app", copy=f"/copies/{name}", agent=name)
        for name in workers
    }
    project = Project("/app", (TESTS,), "/app", check_wrapper=SANDBOX, auto_merge=auto_merge)
    return Fleet(seats, {"app": project}, GENERAL, Times(**times), hand_over_on_limit=hand_over)


def with_seat(fleet, name, **changes):
    return replace(fleet, seats=fleet.seats | {name: replace(fleet.seats[name], **changes)})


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
        step = self.reduce(event, next(self._nonces))
        self.state.absorb(step)
        self.actions += step.actions.values()
        self.log += step.log
        return step.reply

    def reduce(self, event, nonce):
        return reduce(self.state, event, self.now, nonce)

    def restart(self, fleet):
        self.state.fleet = fleet
        self.feed(events.DaemonStarted())
        for seat in self.state.seats:
            if not seat.ready:
                self.boot(seat.id)

    def wait(self, seconds):
        end = self.now + seconds
        while due := [timer for timer in self.state.timers if timer.due <= end]:
            timer = min(due, key=lambda timer: timer.due)
            self.now = max(self.now, timer.due)
            self.feed(events.TimerFired(timer.kind, timer.subject, timer.due))
        self.now = end

    # The owner

    def say(self, text, place=GENERAL, reply_to=None):
        self.feed(chat_events.UserMessageReceived(text, "You", place, self.now, reply_to=reply_to))

    def reply(self, card, text):
        message = len(self.log)
        self.feed(chat_events.MessageSent(GENERAL, message, card))
        self.say(text, reply_to=message)

    def tap(self, card, verb, seat=""):
        version = self.state.cards[card].version
        return self.feed(card_events.CardRequested(Verb(verb), card, Actor.OWNER, "", seat, GENERAL, version))

    def steer(self, seat, verb):
        return self.feed(chat_events.SeatRequested(Verb(verb), seat, Actor.OWNER))

    # The PM's tools

    def delegate(self, title, seat=None, **terms):
        return self.feed(card_events.WorkDelegated("pm", title, "Do it.", seat, **terms))

    def verdict(self, card, verdict, tree="one"):
        return self.feed(card_events.VerdictGiven(card, Verdict(verdict), "Because.", tree))

    def control(self, card, verb):
        return self.feed(card_events.CardRequested(Verb(verb), card, Actor.PM))

    # Agents

    def boot(self, seat):
        self.feed(events.SeatLaunched(self.state.seats[seat].launch, "%1"))
        self.hook(seat, "ready")

    def hook(self, seat, kind, text="", resets_at=None):
        self.feed(events.HookReported(self.state.seats[seat].launch, events.HookKind(kind), text, resets_at))

    def wants(self, seat, text, act=Act.COMMAND, **how):
        """Ask for permission, and return the ask's id."""
        id, launch = next(self._nonces), self.state.seats[seat].launch
        self.feed(
            events.HookReported(launch, events.HookKind.ASK, permission=Permission(act, text, **how), ask=id)
        )
        return id

    def take(self, seat):
        self.hook(seat, "prompt", f"turn: {self.state.seats[seat].turn.turn_id}")

    def typed(self, seat):
        self.feed(events.TurnTyped(self.state.seats[seat].launch, self.run_of(seat).id))

    def finish(self, seat, answer="Done."):
        self.take(seat)
        self.hook(seat, "answer", answer)

    def lose(self, seat):
        self.feed(events.SeatLost(self.state.seats[seat].launch, "it crashed"))

    # The work on a card's files

    def result(self, card, kind, *values, **named):
        self.feed(kind(card, self.state.cards[card].attempt, *values, **named))

    def begin(self, card):
        """Take a card that is being prepared to the point where its worker has confirmed the turn."""
        assert self.state.cards[card].stage is Stage.PREPARING
        self.result(card, card_events.WorkPrepared, "main")
        seat = self.state.cards[card].seat
        if not self.state.seats[seat].ready:
            self.boot(seat)
        self.take(seat)

    def checks_end(self, card, exit_code, tree="one", **seen):
        evidence = Evidence(tree, (CheckResult(TESTS, exit_code, ""),), files=1, **seen)
        self.result(card, card_events.EvidenceGathered, evidence)

    def work(self, card, exit_code=0, tree="one"):
        """One whole round, up to the verdict."""
        self.begin(card)
        self.hook(self.state.cards[card].seat, "answer", "Done.")
        self.checks_end(card, exit_code, tree)

    # What came of it

    def run_of(self, seat):
        return self.state.run_in(self.state.seats[seat])

    def done(self, kind):
        return [action for action in self.actions if isinstance(action, kind)]

    def notices(self):
        return [action.notice for action in self.done(SendNotice)]

    def stages(self):
        return [card.stage for card in self.state.cards]

    def waits_for(self, card):
        return standing.of(self.state, self.state.cards[card], standing.seat_troubles(self.state)).wait
