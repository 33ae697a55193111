"""The reducer's promises, checked after every single input."""

from collections import Counter, defaultdict

from openarms.core import actions, assignment, chat_events, events, standing
from openarms.core.card import Stage
from openarms.core.card_events import CardRequested
from openarms.core.model import Actor, Lane, RunStatus, TimerKind
from openarms.core.notices import Verb
from openarms.core.standing import Wait
from openarms.core.step import timer_id
from openarms.store import codec
from openarms.wording import Wording, status
from openarms.wording import cards as card_text
from tests.core.outside import Outside
from tests.core.world import GENERAL, snapshot

WORDINGS = [Wording(language, clock=lambda: 0) for language in ("en", "ko")]
ENDINGS = (events.RunCompleted, events.RunFailed, events.RunCancelled)
MERGING = (Stage.MERGING, Stage.LANDING)


class Watched(Outside):
    def __init__(self, fleet, luck, risk):
        # Each button that was ever shown, with the tree that its card's evidence was of then.
        self.offered = {}
        # By card: the owner's decisions, as (verb, tree).
        self.taps = defaultdict(set)
        # Pairs of a card and a seat. One is tainted from the seat's quarantine until either is released.
        self.worked_on, self.tainted = set(), set()
        self.lanes, self.seqs, self.once = {}, Counter(), set()
        super().__init__(fleet, luck, risk)

    def press(self, button):
        if button.card:
            tap = CardRequested(
                button.verb, button.card, Actor.OWNER, "", button.seat, GENERAL, button.version
            )
            self.taps[button.card].add((button.verb, self.offered[button]))
        elif button.seat:
            tap = chat_events.SeatRequested(
                button.verb, button.seat, Actor.OWNER, "", GENERAL, button.subject
            )
        else:
            tap = chat_events.OldMessageDecided(button.subject, button.verb is Verb.DELIVER)
        return self.feed(tap)

    def reduce(self, event, nonce):
        self.is_broken = True
        before = snapshot(self.state)
        again = super(Outside, self).reduce(event, nonce)
        step = super().reduce(event, nonce)
        assert snapshot(self.state) == before
        assert (snapshot(step), step.log, step.actions) == (snapshot(again), again.log, again.actions)
        can_be_stored_and_said(step)
        self.log_is_whole(step)
        self.nothing_is_typed_twice(step)
        self.only_proven_work_lands(step)
        self.quarantined_work_has_no_effects(step, event)
        self.each_card_is_in_one_lane(step)
        one_thing_at_a_time(step)
        self.each_card_says_whose_move_it_is(step)
        for action in step.actions.values():
            for button in getattr(action, "buttons", ()):
                self.offered.setdefault(button)
        self.is_broken = False
        return step

    def only_once(self, *fact):
        assert fact not in self.once
        self.once.add(fact)

    def log_is_whole(self, step):
        for logged in step.log:
            self.seqs[logged.session_id] += 1
            assert logged.seq == self.seqs[logged.session_id]
            if isinstance(logged.event, ENDINGS):
                self.only_once("ended", logged.run_id)
            elif isinstance(logged.event, events.LLMCallStarted):
                self.only_once("confirmed", step.runs[logged.run_id].turn_id)

    def nothing_is_typed_twice(self, step):
        """A turn goes to a second launch only if the first died without having confirmed it."""
        for action in step.actions.values():
            if isinstance(action, actions.TypeTurn):
                seat = step.seat_of(action.launch)
                self.only_once("typed", action.launch, seat.turn.turn_id)
                assert not {("confirmed", seat.turn.turn_id), ("ended", action.run_id)} & self.once
                if seat.turn.card:
                    self.worked_on.add((seat.turn.card, seat.id))
        # A firing that met a usage limit ends, and goes on as a new run.
        ended = {ending.run.schedule for ending in step.endings}
        for run in step.runs.written.values():
            if run.schedule and run.schedule not in ended and not self.state.runs.get(run.id):
                self.only_once("fired", run.schedule, self.state.schedules[run.schedule].due)

    def only_proven_work_lands(self, step):
        for action in step.actions.values():
            if isinstance(action, actions.FastForward):
                card, merged = step.cards[action.card], self.merges[action.commit]
                self.is_proven(card, merged)
                if not step.fleet.projects[card.project].auto_merge:
                    assert (Verb.MERGE, merged.tree) in self.taps[card.id]
                self.once.add(("may land", card.id, action.commit))
        for card in filter(None, step.cards.written.values()):
            if card.stage is Stage.DONE and self.state.cards[card.id].open:
                if card.merged:
                    assert ("may land", card.id, card.merged) in self.once
                elif card.branch:
                    assert card.evidence.tree == "untouched"
                else:
                    self.is_proven(card, self.content_of(card))

    def is_proven(self, card, content):
        taps = self.taps[card.id]
        on_this = {verb for verb, tree in taps if tree == content.tree}
        if not content.passes or (card.deliverables and not content.delivered):
            # Other cards change a shared folder, so there the override is of the faults and not the tree.
            assert Verb.ACCEPT_ANYWAY in (on_this if card.branch else {verb for verb, _ in taps})
        if content.tampered:
            assert on_this & {Verb.MERGE, Verb.ACCEPT, Verb.ACCEPT_ANYWAY}

    def quarantined_work_has_no_effects(self, step, event):
        if getattr(event, "verb", None) is Verb.RELEASE:
            lifted = set() if step.reply.refused else {getattr(event, "card", None) or event.seat}
            self.tainted = {pair for pair in self.tainted if not lifted & set(pair)}
        for seat in step.seats:
            if seat.quarantine:
                assert (seat.launch, seat.turn) == ("", None)
                if not self.state.seats[seat.id].quarantine:
                    self.tainted |= {pair for pair in self.worked_on if seat.id in pair}
        acted_on = {
            action.card
            for action in step.actions.values()
            if isinstance(action, actions.CardAction | actions.SaveWork)
        }
        for card in step.cards.open():
            before = self.state.cards.get(card.id)
            assert card.quarantine or not any(card.id in pair for pair in self.tainted)
            # A fast-forward that is under way cannot be called back.
            if not card.quarantine or Stage.LANDING in (card.stage, before.stage):
                continue
            assert card.id not in acted_on
            assert not card.attempt
            # But for the turn in which the PM itself quarantined it.
            assert all(run == step.run_taken_by("pm") for run in step.runs if run.card == card.id)
            if before.quarantine:
                assert (card.stage, card.rounds) == (before.stage, before.rounds)
            else:
                self.taps[card.id] = {tap for tap in self.taps[card.id] if tap[0] is not Verb.MERGE}

    def each_card_is_in_one_lane(self, step):
        """The lane that the log's moves lead to is the one that the card says it is in."""
        for logged in step.log:
            if isinstance(logged.event, events.CardMoved):
                self.lanes[logged.session_id] = logged.event.lane
        for card in step.cards:
            assert card.lane is self.lanes.get(card.session_id, Lane.INTAKE)
            assert (card in step.cards.open()) == (card.lane not in (Lane.DONE, Lane.ARCHIVE))

    def each_card_says_whose_move_it_is(self, step):
        troubles = standing.seat_troubles(step)
        for card in step.cards:
            at = standing.of(step, card, troubles) if card.open else None
            assert not at or self.is_true(step, card, at), (at, card)
            if card.id in step.cards.written:
                assert all(card_text.text(wording, card, at).startswith(card.title) for wording in WORDINGS)
            for button in standing.buttons(step, card):
                self.offered.setdefault(button, card.evidence and card.evidence.tree)

    def is_true(self, state, card, at):
        """Whether what the card is said to wait for is really on its way."""
        started = [*self.pending, *(action for action, _ in self.under_way)]
        in_hand = any(getattr(action, "attempt", None) == card.attempt for action in started)
        others = [other for other in state.cards.open() if other is not card]
        seat = state.seats.get(at.values.get("seat"))
        match at.wait:
            case Wait.PREPARATION | Wait.CHECKS:
                return in_hand
            case Wait.MERGE:
                return in_hand or any(other.stage in MERGING for other in others)
            case Wait.FOLDER:
                return folder_is_busy(state, card.folder, others)
            case Wait.WORK:
                return state.runs.get(card.round.run_id) and seat.launch
            case Wait.ANSWER | Wait.VERDICT:
                return state.runs.get(card.round.pm_run_id) and state.seats["pm"].launch
            case Wait.DEPENDENCY:
                return all(state.cards[id].open for id in card.waits_for)
            case Wait.ANY_WORKER | Wait.OWN_WORKER:
                return all(is_taken_up(state, w, others) for w in assignment.candidates(state, card))
            case Wait.SEAT_DOWN:
                return seat.launch or state.timers.get(timer_id(TimerKind.RESTART, seat.id))
            case Wait.SEAT_LIMITED:
                return state.timers.get(timer_id(TimerKind.LIMIT, seat.id))
        return at.wait.mover is Actor.OWNER and (standing.buttons(state, card) or in_hand)


def is_active(state, card):
    return (
        card.attempt or card.stage is Stage.WORKING or (card.rounds and state.runs.get(card.round.pm_run_id))
    )


def folder_is_busy(state, folder, cards):
    in_place = (state.seats[w.name] for w in state.fleet.workers if w.folder == folder and not w.copy)
    here = (card for card in cards if card.folder == folder and not card.branch)
    return any(seat.turn for seat in in_place) or any(is_active(state, card) for card in here)


def is_taken_up(state, worker, cards):
    seat = state.seats[worker.name]
    return (
        not (seat.ready and seat.idle and not seat.limited_until)
        or any(card.seat == seat.id and is_active(state, card) for card in cards)
        or (not worker.copy and folder_is_busy(state, worker.folder, cards))
    )


def one_thing_at_a_time(state):
    for run in state.runs:
        seat = state.seats[run.seat]
        assert (run.status is RunStatus.WAITING_LLM) == (state.run_in(seat) is run)
        if run.status is RunStatus.QUEUED and seat.ready and seat.idle and not seat.limited_until:
            assert any(card.stage is Stage.PREPARING and card.seat == seat.id for card in state.cards)
    uses = Counter()
    for card in state.cards.open():
        if card.stage in MERGING:
            uses["merge", card.project] += 1
        elif card.stage is Stage.WORKING or card.attempt:
            uses["folder", card.branch or card.folder] += 1
            uses["seat", card.seat] += card.stage in (Stage.PREPARING, Stage.WORKING)
    assert max(uses.values(), default=0) <= 1, uses


def can_be_stored_and_said(step):
    written = [record for table in step.tables.values() for record in table.written.values() if record]
    for value in (*written, *step.actions.values(), *(logged.event for logged in step.log)):
        assert codec.decode(type(value), codec.encode(value)) == value
    for action in step.actions.values():
        for wording in WORDINGS:
            if isinstance(action, actions.SendNotice):
                assert all(
                    [wording.notice(action.notice, action.values), *map(wording.button, action.buttons)]
                )
            elif isinstance(action, actions.SendView):
                assert status.text(wording, status.items(wording, step))
