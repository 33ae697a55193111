"""Any order of inputs, repeats and late results included, keeps the reducer's promises."""

from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from openarms.core import events
from openarms.core.actions import TypeTurn
from openarms.core.fleet import Place
from openarms.core.model import Report, RunStatus, Stage, Verdict
from openarms.core.reducer import reduce
from openarms.store import codec
from openarms.wording import Wording
from tests.core.world import World, fleet, snapshot

SEATS = st.sampled_from(["pm", "a", "b"])
WORDINGS = [Wording("en"), Wording("ko")]


class CheckedWorld(World):
    def __init__(self, fleet):
        self.inputs = []
        super().__init__(fleet)

    def feed(self, event):
        before = snapshot(self.state)
        first, second = (reduce(self.state, event, self.now, "same") for _ in range(2))
        assert snapshot(self.state) == before
        assert (snapshot(first), first.log, first.actions) == (snapshot(second), second.log, second.actions)
        for kind, table in first.tables.items():
            for record in filter(None, table.written.values()):
                assert codec.decode(kind, codec.encode(record)) == record
        self.inputs.append(event)
        return super().feed(event)


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = CheckedWorld(fleet("a", "b", turn=500, archive=1000))

    def cards(self, stage):
        return [card.id for card in self.world.state.cards if card.stage is stage]

    @rule(thread=st.sampled_from([None, 7]))
    def say(self, thread):
        self.world.say("hello", Place(-100, thread))

    @rule(seat=st.sampled_from([None, "a", "b"]))
    def delegate(self, seat):
        self.world.feed(events.WorkDelegated("pm", "Title", "Do it.", seat))

    @rule(ending=st.sampled_from(["answer", "answer", "error", "ready", "report", "typed", "cancel"]))
    def advance_turns(self, ending):
        world = self.world
        for seat in world.state.seats:
            if not seat.turn:
                continue
            if ending == "typed":
                world.feed(events.TurnTyped(seat.launch, seat.turn.run_id))
            elif ending == "cancel":
                world.feed(events.RunCancelRequested(seat.turn.run_id))
            elif ending == "report":
                world.take(seat.id)
                world.feed(events.WorkReported(seat.id, Report("Done.")))
            else:
                world.take(seat.id)
                world.hook(seat.id, ending, "words")

    @rule(seat=SEATS, kind=st.sampled_from(list(events.HookKind)))
    def stray_hook(self, seat, kind):
        self.world.hook(seat, kind, "words")

    @precondition(lambda self: self.cards(Stage.CHECKING))
    @rule(exit_code=st.sampled_from([0, 0, 1, None]))
    def checks_end(self, exit_code):
        self.world.checks_end(self.cards(Stage.CHECKING)[0], exit_code)

    @precondition(lambda self: self.cards(Stage.AWAITING_VERDICT))
    @rule(verdict=st.sampled_from(list(Verdict)))
    def decide(self, verdict):
        self.world.feed(events.VerdictGiven(self.cards(Stage.AWAITING_VERDICT)[0], verdict, "Because."))

    @rule(seat=SEATS)
    def crash(self, seat):
        self.world.lose(seat)

    @rule(seconds=st.sampled_from([2, 15, 40, 600]))
    def wait(self, seconds):
        self.world.wait(seconds)
        for seat in self.world.state.seats:
            if seat.launch and not seat.ready:
                self.world.boot(seat.id)

    @rule(age=st.integers(0, 30))
    def repeat_an_input(self, age):
        self.world.feed(self.world.inputs[-1 - age % len(self.world.inputs)])

    @invariant()
    def done_means_checked(self):
        for card in self.world.state.cards:
            assert all(wording.card(card).startswith("Title") for wording in WORDINGS)
            if not card.open:
                assert (card.check_status, card.round.stale) == ("passed", False)
                at_work = [seat.turn.run_id for seat in self.world.state.seats if seat.turn]
                assert card.round.run_id not in at_work

    @invariant()
    def one_thing_at_a_time(self):
        state = self.world.state
        started = [run for run in state.runs if run.status is RunStatus.WAITING_LLM]
        assert all(state.seats[run.seat].turn.run_id == run.id for run in started)
        assert len(self.cards(Stage.WORKING) + self.cards(Stage.CHECKING)) <= 1
        assert set(Counter(self.world.done(TypeTurn)).values()) <= {1}

    @invariant()
    def nothing_waits_for_no_reason(self):
        state = self.world.state
        for run in state.runs:
            assert not (state.seats[run.seat].ready and state.seats[run.seat].idle)
        for card in self.cards(Stage.WORKING):
            assert state.runs.get(state.cards[card].round.run_id)

    def teardown(self):
        seen = Counter()
        for logged in self.world.log:
            seen[logged.session_id] += 1
            assert logged.seq == seen[logged.session_id]
        endings = (events.RunCompleted, events.RunFailed, events.RunCancelled)
        ended = [logged.run_id for logged in self.world.log if isinstance(logged.event, endings)]
        assert len(ended) == len(set(ended))


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=60, stateful_step_count=60)
