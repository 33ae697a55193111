"""What the reducer's actions are carried out on: files, a base branch and agents.

An action is performed at one moment and its result arrives at another, so results overtake each other.
What the files really hold is kept here, apart from what the reducer believes.
"""

from dataclasses import dataclass, replace
from functools import partial

from openarms.core import actions, asks, card_events, cards, events
from openarms.core.ask_events import AskPressed, AskVanished
from openarms.core.card import CheckResult, Doubt, Evidence, Report, Stage, Touched
from openarms.core.fleet import Check
from openarms.core.model import Phase, RunKind
from openarms.core.state import State
from openarms.store import codec
from tests.core.world import World

UNANSWERED = (
    actions.SendAnswer,
    actions.SendNotice,
    actions.SendView,
    actions.RemovePost,
    actions.PressEnter,
    actions.InterruptTurn,
    actions.EndAgent,
    actions.ShowAsk,
    actions.CloseAsk,
)
# How many times less often a process or git fails than the work does.
RARELY = 4


@dataclass(frozen=True)
class Content:
    tree: str = "untouched"
    passes: bool = True
    delivered: bool = True
    tampered: bool = False


class Outside(World):
    """`luck` is a `random.Random`. `risk` is the chance that any one thing goes wrong."""

    def __init__(self, fleet, luck, risk):
        self.luck, self.risk = luck, risk
        self.pending, self.under_way, self.arrived = [], [], []
        self.pasted = set()
        # Contents by branch or folder, and by commit.
        self.files, self.merges = {}, {}
        super().__init__(fleet)

    def reduce(self, event, nonce):
        step = super().reduce(event, nonce)
        self.pending += [action for action in step.actions.values() if not isinstance(action, UNANSWERED)]
        return step

    def restart(self, fleet):
        """Only what was stored survives. An action whose result was not committed is done again."""
        stored, self.state = self.state, State(fleet)
        for kind, table in stored.tables.items():
            for record in table:
                self.state.tables[kind].put(codec.decode(kind, codec.encode(record)))
        self.pending += [action for action, _ in self.under_way]
        self.under_way = []
        self.feed(events.DaemonStarted())

    def unlucky(self, rarity=1):
        return self.luck.random() < self.risk / rarity

    def moves(self):
        """All that could happen next with no word from the owner and no time passing."""
        moves = [partial(self.perform, action) for action in self.pending]
        moves += [partial(self.deliver, *both) for both in self.under_way]
        for seat in self.state.seats:
            if seat.launch and not seat.greeted and not self.state.fleet.seats[seat.id].adopted:
                moves.append(partial(self.start_agent, seat.id))
            elif waiting := asks.of_seat(self.state, seat.id):
                # Its agent stands still until somebody answers, here or at the desk.
                moves += [partial(self.feed, AskVanished(ask.id)) for ask in waiting if not ask.outcome]
            elif seat.at_desk:
                moves.append(partial(self.hook, seat.id, "answer", "To the desk."))
            elif seat.turn and seat.turn.phase is Phase.TAKEN:
                moves.append(partial(self.go_on, seat.id))
            elif seat.turn and (seat.launch, seat.turn.run_id) in self.pasted:
                moves.append(partial(self.take, seat.id))
        return moves

    def move(self):
        if moves := self.moves():
            self.luck.choice(moves)()
        return bool(moves)

    # Actions

    def perform(self, action):
        self.pending.remove(action)
        if result := self.result_of(action):
            self.under_way.append((action, result))

    def deliver(self, action, result):
        self.under_way.remove((action, result))
        self.arrived.append(result)
        self.feed(result)

    def result_of(self, action):
        match action:
            case actions.LaunchSeat(_, launch) if self.unlucky(RARELY):
                return events.SeatLost(launch, "it would not start")
            case actions.LaunchSeat(_, launch):
                return events.SeatLaunched(launch, "%1")
            case actions.PressKeys(ask):
                return AskPressed(ask, not self.unlucky())
            case actions.TypeTurn(launch, run) if self.state.runs.get(run) or (launch, run) in self.pasted:
                self.pasted.add((launch, run))
                return events.TurnTyped(launch, run)
            case actions.TypeTurn(launch, run):
                return events.TurnWithdrawn(launch, run)
            case actions.PlanSchedule(schedule):
                return events.SchedulePlanned(schedule, (self.now // 3600 + 1) * 3600)
            case actions.SaveWork(card, _, branch):
                return card_events.WorkSaved(card, self.files.get(branch, Content()).tree)
            case actions.RunAfterMerge(card, _, title, asked_in):
                result = CheckResult(Check("after_merge", "git push"), int(self.unlucky()), "")
                return card_events.AfterMergeRan(card, title, asked_in, result)
        card = self.state.cards.get(action.card)
        return card and self.work_on(card, action)

    def work_on(self, card, action):
        """Done even if the card has moved on, since the workshop may hear of that too late."""
        content, about = self.content_of(card), (card.id, action.attempt)
        conflicts = ("app.py",) if card.branch and self.unlucky() else ()
        match action:
            case _ if self.unlucky(RARELY):
                return card_events.WorkFailed(*about, "git refused")
            case actions.PrepareWork():
                return card_events.WorkPrepared(*about, "main", self.check(card, content.passes), conflicts)
            case actions.GatherEvidence():
                return card_events.EvidenceGathered(*about, self.evidence(card, content))
            case actions.BuildMerge() if conflicts:
                return card_events.MergeBuilt(*about, content.tree, conflicts=conflicts)
            case actions.BuildMerge():
                commit = f"merge {len(self.merges)}"
                merged = self.merges[commit] = replace(content, passes=content.passes and not self.unlucky())
                results = self.check(card, merged.passes)
                return card_events.MergeBuilt(*about, content.tree, commit, results=results)
            case actions.FastForward() if self.unlucky():
                return card_events.MergeOvertaken(*about)
            case actions.FastForward():
                return card_events.MergeLanded(*about, action.commit)

    def content_of(self, card):
        return self.files.get(card.branch or card.folder, Content())

    def edit(self, card):
        self.files[card.branch or card.folder] = Content(
            f"tree {self.luck.getrandbits(32)}",
            passes=not self.unlucky(),
            delivered=not self.unlucky(2),
            tampered=self.unlucky(),
        )

    def check(self, card, passes):
        return tuple(CheckResult(check, int(not passes), "") for check in cards.checks_of(self.state, card))

    def evidence(self, card, content):
        return Evidence(
            content.tree,
            self.check(card, content.passes),
            missing=() if content.delivered else card.deliverables,
            touched=(Touched(Doubt.TEST_EDITED, "test_app.py", content.tree),) * content.tampered,
            files=int(content != Content()),
        )

    # Agents

    def start_agent(self, seat):
        if self.unlucky(RARELY):
            self.lose(seat)
        else:
            self.hook(seat, "ready")

    def go_on(self, seat):
        """One thing that an agent does in its turn. It is not told when the turn is taken back."""
        run, card = self.run_of(seat), self.state.cards.get(self.state.seats[seat].turn.card)
        if self.unlucky(RARELY):
            self.hook(seat, self.luck.choice(["error", "limit", "limit", "ready"]), "Alas.")
            return
        if card:
            self.act_as_worker(seat, card)
        elif run and run.kind is RunKind.REVIEW and (card := self.state.cards.get(run.card)):
            self.review(card)
        if not self.unlucky():
            self.hook(seat, "answer", "Words.")

    def act_as_worker(self, seat, card):
        if not self.unlucky():
            self.edit(card)
        if self.unlucky(2):
            self.feed(card_events.ActionProposed(seat, "Push it.", "It is ready."))
        if self.unlucky(2):
            self.feed(card_events.QuestionAsked(seat, "Which one?"))
        elif not self.unlucky():
            self.feed(card_events.WorkReported(seat, Report("It all works.")))

    def review(self, card):
        faulty = card.stage is Stage.AWAITING_VERDICT and card.evidence and card.evidence.faults
        verdict = "rework" if faulty else "accept"
        if self.unlucky():
            verdict = self.luck.choice(["accept", "accept", "rework", "rework", "hold", None])
        if verdict:
            self.verdict(card.id, verdict, None if self.unlucky() else self.content_of(card).tree)
