"""Carries out the actions on a card's files, and stops one as soon as its card no longer waits for it."""

import asyncio
import tempfile
from collections.abc import Callable, Coroutine
from pathlib import Path

import structlog

from openarms.core import actions, card_events, cards
from openarms.core.card import Card
from openarms.core.events import SeatLost
from openarms.core.fleet import Check, Project, SeatSpec
from openarms.errors import Problem
from openarms.home import Home
from openarms.runner import Runner
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.work.checks import Checker
from openarms.work.copies import Copies
from openarms.work.git import Git, GitError
from openarms.work.repository import Repository
from openarms.work.sites import InPlace, OnBranch
from openarms.work.survey import Surveyor

# A tool call waits for the look, and has to be answered well within its caller's patience.
_LOOK_SECONDS = 10

log = structlog.get_logger(__name__)


class Workshop:
    def __init__(self, engine: Engine, home: Home, runner: Runner, git: Git) -> None:
        self._engine = engine
        self._home = home
        self._runner = runner
        self._checker = Checker(runner, engine.state.fleet.times.check)
        self._surveyor = Surveyor(home.root)
        roots = {project.repository for project in engine.state.fleet.projects.values() if project.repository}
        self._repositories = {root: Repository(git, Path(root), home.worktrees) for root in roots}
        self._copies = {root: Copies(repository) for root, repository in self._repositories.items()}
        self._running: dict[actions.CardAction, asyncio.Task[card_events.Input]] = {}

    def take(self, commit: Commit) -> None:
        for action, task in self._running.items():
            # Once only, so that its clean-up is not cut short.
            if action.card in commit.changes.cards.written and not (
                self._awaiting(action) or task.cancelling()
            ):
                task.cancel()

    async def furnish(self, seat: SeatSpec) -> str:
        """The folder in which this seat's agent is launched, made if need be."""
        project = self._engine.state.fleet.project(seat.project, seat.folder)
        if not (seat.copy and project.repository):
            return seat.folder
        try:
            await self._copies[project.repository].ensure(Path(seat.copy), project.base)
        except GitError as error:
            raise Problem(
                f"its worktree could not be made; does the repository have a commit? {error}"
            ) from None
        return str(Path(seat.copy, Path(project.folder).relative_to(project.repository)))

    async def look(self, card: Card) -> str | None:
        """Name the content of a card's work as it is now, if that can be done quickly."""
        try:
            return await asyncio.wait_for(self._site(card).tree(), _LOOK_SECONDS)
        except (GitError, OSError, TimeoutError):
            return None

    async def patch(self, card: Card, limit: int) -> bytes | None:
        """The diff that the card's evidence is of, or None if it is over the limit."""
        assert card.evidence
        with tempfile.TemporaryDirectory(dir=self._home.state) as folder:
            file = Path(folder, "patch")
            try:
                await self._branch(card).repository.write_patch(
                    card.evidence.start, card.evidence.commit, file
                )
            except GitError as error:
                raise Problem(str(error)) from None
            return self._runner.read_bytes(file, limit)

    async def prepare(self, job: Job[actions.PrepareWork]) -> None:
        async def work(card: Card) -> card_events.Input:
            state = self._engine.state
            worker = state.fleet.seats.get(card.seat or "")
            if worker and worker.copy and not self._runner.exists(worker.copy):
                # Its agent is still in the deleted folder, and would never see the new one.
                await self._engine.submit(
                    SeatLost(state.seats[worker.name].launch, "its worktree was deleted")
                )
            return await self._site(card).prepare(worker.copy if worker else None)

        await self._perform(job, work)

    async def gather(self, job: Job[actions.GatherEvidence]) -> None:
        async def work(card: Card) -> card_events.Input:
            seen = await self._site(card).gather(job.action.still_working)
            return card_events.EvidenceGathered(card.id, card.attempt, seen)

        await self._perform(job, work)

    async def build_merge(self, job: Job[actions.BuildMerge]) -> None:
        await self._perform(job, lambda card: self._branch(card).build_merge())

    async def fast_forward(self, job: Job[actions.FastForward]) -> None:
        async def work(card: Card) -> card_events.Input:
            if await self._branch(card).repository.fast_forward(card.base, job.action.commit):
                return card_events.MergeLanded(card.id, card.attempt, job.action.commit)
            return card_events.MergeOvertaken(card.id, card.attempt)

        await self._perform(job, work)

    async def save(self, job: Job[actions.SaveWork]) -> None:
        action = job.action
        if root := self._project(action.project).repository:
            try:
                tree = await self._copies[root].saved_tree(action.branch)
            except GitError as error:
                # The files stay where they are, and the next switch refuses to go on without them.
                log.warning("work.not_saved", branch=action.branch, error=str(error))
            else:
                await job.finish(card_events.WorkSaved(action.card, tree))

    async def after_merge(self, job: Job[actions.RunAfterMerge]) -> None:
        action, project = job.action, self._project(job.action.project)
        result = await self._checker.run(Check("after_merge", project.after_merge), project.folder)
        await job.finish(card_events.AfterMergeRan(action.card, action.title, action.asked_in, result))

    async def _perform(
        self, job: Job[actions.CardAction], work: Callable[[Card], Coroutine[None, None, card_events.Input]]
    ) -> None:
        action = job.action
        if not (card := self._awaiting(action)):
            return
        try:
            task = self._running[action] = asyncio.create_task(work(card))
            result = await task
        except (GitError, OSError) as error:
            result = card_events.WorkFailed(action.card, action.attempt, str(error))
        except asyncio.CancelledError:
            this = asyncio.current_task()
            if this and this.cancelling():
                raise
            return
        finally:
            self._running.pop(action, None)
        await job.finish(result)

    def _awaiting(self, action: actions.CardAction) -> Card | None:
        card = self._engine.state.cards.get(action.card)
        return card if card and card.attempt == action.attempt else None

    def _project(self, name: str) -> Project:
        return self._engine.state.fleet.project(name, "/")

    def _site(self, card: Card) -> InPlace | OnBranch:
        if card.branch:
            return self._branch(card)
        state = self._engine.state
        common = (
            card,
            cards.project_of(state, card),
            cards.checks_of(state, card),
            self._checker,
            self._runner,
        )
        return InPlace(*common, self._surveyor, self._home.surveys / f"{card.id}.json")

    def _branch(self, card: Card) -> OnBranch:
        state = self._engine.state
        project = cards.project_of(state, card)
        if not (root := project.repository):
            raise GitError(f"config.toml has no git project called {card.project} any more.")
        common = (card, project, cards.checks_of(state, card), self._checker, self._runner)
        return OnBranch(*common, self._repositories[root], self._copies[root])
