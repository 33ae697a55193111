"""Any order of inputs, repeats and late results included, keeps the reducer's promises.

Each rule is one disturbance, after which the world goes on by itself for a while: a card takes some
twenty inputs to reach Done, and rules alone would seldom get it there. `--hypothesis-show-statistics`
lists how often each stage and each turn of a card's story was reached.
"""

from dataclasses import replace

from hypothesis import event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from openarms.core import chat_events, events, standing
from openarms.core.ask_events import AskAnswered
from openarms.core.card import Post, Stage
from openarms.core.card_events import CardChanged, Change
from openarms.core.fleet import Place, Project, Role, SeatSpec
from openarms.core.model import Actor, TimerKind
from openarms.core.notices import Command, Verb
from openarms.core.standing import Wait
from tests.core.promises import Watched
from tests.core.world import GENERAL, TESTS, git_fleet, with_seat

WORKERS = ["a", "b", "plain", "adopted"]
PLACES = [GENERAL, Place(-100, 7)]
MOST_OPEN_CARDS = 5
ACCEPTING = (Verb.MERGE, Verb.ACCEPT, Verb.ACCEPT_ANYWAY)
# What an owner who wants everything finished taps, in order of preference.
ONWARD = [Verb.RUN_CHECKS, Verb.MERGE, Verb.ACCEPT, Verb.RELEASE, Verb.ACCEPT_ANYWAY]


def mixed_fleet(auto_merge, hand_over, turn):
    fleet = git_fleet("a", "b", hand_over=hand_over, turn=turn, archive=2000)
    in_place = {
        name: SeatSpec(name, Role.WORKER, "/notes", "notes", adopted=name == "adopted", agent=name)
        for name in ("plain", "adopted")
    }
    projects = {
        "app": replace(fleet.projects["app"], auto_merge=auto_merge, after_merge="git push"),
        "notes": Project("/notes", (TESTS,)),
    }
    fleet = replace(fleet, seats=fleet.seats | in_place, projects=projects, max_rounds=2, digest="0 * * * *")
    return with_seat(fleet, "a", interruptible=True, denial_ends_turn=True)


class Team(RuleBasedStateMachine):
    world = None

    @initialize(
        fleet=st.builds(mixed_fleet, st.booleans(), st.booleans(), st.sampled_from([None, 500])),
        luck=st.randoms(use_true_random=True),
        risk=st.sampled_from([0.2, 0.35, 0.1]),
    )
    def start(self, fleet, luck, risk):
        self.fleet, self.luck, self.pick = fleet, luck, luck.choice
        self.world = Watched(fleet, luck, risk)
        self.reached = set()
        self.is_sound = True

    @invariant()
    def time_goes_on(self):
        world = self.world
        self.is_sound = False
        if len(world.state.cards.open()) < 2:
            world.delegate("Routine", project=self.pick(["app", "app", "notes"]), deliverables=("out",))
        for _ in range(self.luck.randrange(16)):
            world.move()
            self.reached |= {f"stage {card.stage}" for card in world.state.cards}
            if self.luck.random() < 0.1:
                self.help_along(self.card())
        self.is_sound = True

    def card(self):
        """Most often one that is far along, since those are the rarest."""
        cards = sorted(self.world.state.cards.open(), key=lambda card: list(Stage).index(card.stage))
        return self.pick([*cards, *cards[-1:] * 2, *list(self.world.state.cards)[-1:]] or [None])

    def seat(self):
        """Most often one that is on a turn."""
        seats = list(self.world.state.seats)
        return self.pick(seats + [seat for seat in seats if seat.turn] * 5)

    def help_along(self, card):
        """The owner does what the card asks of them."""
        world = self.world
        if not (card and card.open and (wait := world.waits_for(card.id)).mover is Actor.OWNER):
            return
        offered = {button.verb: button for button in standing.buttons(world.state, card)}
        if wait in (Wait.QUESTION, Wait.NEEDS_FEEDBACK):
            world.reply(card.id, "Like this.")
        elif wait in (Wait.SEAT_QUARANTINED, Wait.SEAT_GIVEN_UP):
            at = standing.of(world.state, card, standing.seat_troubles(world.state))
            verb = Verb.RELEASE if wait is Wait.SEAT_QUARANTINED else Verb.RESTART
            assert not world.steer(at.values["seat"], verb).refused
        elif verb := next((verb for verb in ONWARD if verb in offered), None):
            assert not world.press(offered[verb]).refused

    @rule(seat=st.sampled_from(WORKERS), follows=st.booleans(), checks=st.sampled_from([(), ("make",)]))
    def pm_delegates(self, seat, follows, checks):
        if len(self.world.state.cards.open()) < MOST_OPEN_CARDS:
            after = (self.card().id,) if follows and self.card() else ()
            self.world.delegate("Special", seat, after=after, checks=checks)

    @rule(verb=st.sampled_from(["hold", "quarantine", "release", "reassign", "archive", "merge"]))
    def pm_steers_a_card(self, verb):
        if card := self.card():
            self.world.control(card.id, verb)

    @rule(verdict=st.sampled_from(["accept", "rework", "hold"]))
    def pm_gives_a_verdict_unasked(self, verdict):
        if card := self.card():
            self.world.verdict(card.id, verdict, self.world.content_of(card).tree)

    @rule(verb=st.sampled_from([Verb.QUARANTINE, Verb.RELEASE, Verb.RESTART]), by_pm=st.booleans())
    def somebody_steers_a_seat(self, verb, by_pm):
        card = self.card()
        seat = self.pick([self.seat().id, *(card.workers if card else ())])
        self.world.feed(chat_events.SeatRequested(verb, seat, Actor.PM if by_pm else Actor.OWNER))

    @rule()
    def owner_taps_a_current_button(self):
        if (card := self.card()) and (buttons := standing.buttons(self.world.state, card)):
            self.world.press(self.pick(buttons))

    @rule(verb=st.sampled_from([Verb.QUARANTINE, Verb.HOLD]))
    def owner_stops_the_next_card_that_is_about_to_finish(self, verb):
        world = self.world
        for _ in range(40):
            if card := next((card for card in world.state.cards.open() if card.finishes_by_itself), None):
                world.tap(card.id, verb)
                return
            if not world.move():
                self.help_along(self.card())

    @rule()
    def owner_taps_old_buttons(self):
        for button in self.luck.choices(list(self.world.offered)[-30:], k=2):
            self.world.press(button)

    @rule()
    def owner_taps_what_was_offered_for_earlier_evidence(self):
        for button in list(self.world.offered):
            card = self.world.state.cards.get(button.card)
            if card and card.open and button.verb in ACCEPTING and button.version != card.version:
                self.world.press(button)

    @rule()
    def branches_are_edited_by_hand(self):
        for card in self.world.state.cards.open():
            if card.branch:
                self.world.edit(card)

    @rule()
    def owner_replies(self):
        if card := self.card():
            self.world.reply(card.id, "Mind the edges.")

    @rule(place=st.sampled_from(PLACES), age=st.sampled_from([0, 0, 86400]))
    def owner_writes(self, place, age):
        self.world.feed(chat_events.UserMessageReceived("Hello.", "You", place, self.world.now - age))

    @rule(
        command=st.sampled_from([Command.STOP, Command.NEW, Command.SEAT, Command.STATUS]),
        place=st.sampled_from(PLACES),
    )
    def owner_commands(self, command, place):
        argument = self.pick(["", self.seat().id, card.id if (card := self.card()) else ""])
        self.world.feed(chat_events.CommandReceived(command, argument, place, self.world.now))

    @rule(
        verb=st.sampled_from([None, Verb.PAUSE, Verb.RESUME, Verb.DELETE]),
        every=st.sampled_from([3600, None]),
    )
    def schedules_change(self, verb, every):
        if verb:
            self.world.feed(events.ScheduleRequested(verb, self.pick("12")))
        else:
            self.world.feed(events.ScheduleAdded("pm", "Look", "Look around.", self.world.now + 10, every))

    @rule(times=st.sampled_from([1, 1, 1, 9]))
    def an_agent_dies(self, times):
        seat = self.seat().id
        for remaining in reversed(range(times)):
            self.world.lose(seat)
            timers = self.world.state.timers
            if remaining and (timer := timers.get(f"{TimerKind.RESTART}:{seat}")):
                self.world.wait(timer.due - self.world.now)

    @rule(kind=st.sampled_from(list(events.HookKind)))
    def a_hook_comes_out_of_turn(self, kind):
        self.world.hook(self.seat().id, kind, "Words.")

    @rule(held=st.booleans(), verb=st.sampled_from([None, Verb.ALLOW, Verb.ALLOW_FOR_CARD, Verb.DENY]))
    def an_agent_asks_for_permission(self, held, verb):
        world, seat = self.world, self.seat().id
        ask = world.wants(seat, self.pick(["make", "rm -rf build"]), held=held, on_screen=not held)
        if verb and not world.feed(AskAnswered(ask, verb)).refused:
            assert world.feed(AskAnswered(ask, Verb.ALLOW)).refused
            if verb is Verb.DENY and not held:
                world.hook(seat, "error", "The turn was interrupted.")

    @rule(silent=st.booleans())
    def panes_are_watched(self, silent):
        for seat in self.world.state.seats:
            if seat.turn:
                self.world.feed(events.TurnWatched(seat.launch, seat.turn.run_id, silent))

    @rule()
    def a_run_is_cancelled(self):
        if runs := list(self.world.state.runs):
            self.world.feed(chat_events.RunCancelRequested(self.pick(runs).id))

    @rule(seconds=st.sampled_from([12, 2, 40, 12, 600, 4000]))
    def nothing_answers_for(self, seconds):
        self.world.wait(seconds)

    @rule()
    def results_come_again(self):
        arrived = self.world.arrived
        for result in self.luck.sample(arrived, min(len(arrived), 3)) + arrived[-2:]:
            self.world.feed(result)

    @rule()
    def the_board_catches_up(self):
        for card in self.world.state.cards:
            if not card.post or card.post.lane is not card.lane:
                post = Post(card.lane, GENERAL, -len(self.world.log), card.title)
                self.world.feed(chat_events.CardPosted(card.id, post))

    @rule(down_for=st.sampled_from([0, 20, 8000]), change=st.sampled_from([None, "removed", "altered"]))
    def the_daemon_restarts(self, down_for, change):
        fleet, worker = self.fleet, self.pick(WORKERS)
        if change == "removed":
            fleet = replace(fleet, seats={name: seat for name, seat in fleet.seats.items() if name != worker})
        elif change == "altered":
            fleet = with_seat(fleet, worker, fingerprint="another command")
        self.world.now += down_for
        self.world.restart(fleet)

    def settle(self):
        """Everything goes right from here on, and the owner does nothing."""
        world = self.world
        for _ in range(3000):
            timers = [
                timer for timer in world.state.timers if timer.kind in (TimerKind.RESTART, TimerKind.LIMIT)
            ]
            if world.move():
                continue
            if not timers:
                return
            timer = min(timers, key=lambda timer: timer.due)
            world.now = max(world.now, timer.due)
            world.feed(events.TimerFired(timer.kind, timer.subject, timer.due))
        raise AssertionError("The agents never come to rest.")

    def teardown(self):
        # After a failure, going on would only hide it behind another.
        if not (self.world and self.is_sound) or self.world.is_broken:
            return
        world = self.world
        changes = (logged.event for logged in world.log if isinstance(logged.event, CardChanged))
        self.reached |= {f"{c.change} {c.cause if c.change is Change.PAUSED else ''}" for c in changes}
        for name in self.reached:
            event(name)
        world.risk = 0
        for _ in range(8 * MOST_OPEN_CARDS):
            self.settle()
            waits = {card.id: world.waits_for(card.id) for card in world.state.cards.open()}
            assert all(wait.mover is Actor.OWNER or wait is Wait.DEPENDENCY for wait in waits.values()), waits
            if Wait.NO_WORKER in waits.values():
                world.restart(self.fleet)
            for id in waits:
                self.help_along(world.state.cards[id])
        assert world.state.cards.open() == []


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=110, stateful_step_count=50)
