"""The two ways in which a card's files are kept: on a branch, or in place."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from openarms.core.card import Card, CheckResult, Evidence, Verdict
from openarms.core.card_events import MergeBuilt, WorkPrepared
from openarms.core.fleet import Check, Project
from openarms.runner import Runner
from openarms.work import survey, tampering
from openarms.work.checks import Checker
from openarms.work.copies import Copies
from openarms.work.git import GitError
from openarms.work.repository import Repository
from openarms.work.survey import Surveyor
from openarms.work.tampering import FileChange

PATHS_KEPT = 20


@dataclass(frozen=True, slots=True)
class Site:
    card: Card
    project: Project
    checks: tuple[Check, ...]
    checker: Checker
    runner: Runner

    def _describe(self, tree: str, changes: Sequence[FileChange], folder: Path | str) -> Evidence:
        return Evidence(
            tree,
            missing=tuple(p for p in self.card.deliverables if not self.runner.exists(Path(folder, p))),
            touched=tampering.find(changes, self.checks, self.project.protect),
            files=len(changes),
            paths=tuple(change.path for change in changes[:PATHS_KEPT]),
        )


@dataclass(frozen=True, slots=True)
class InPlace(Site):
    surveyor: Surveyor
    # The folder as it was before the work.
    first_survey: Path

    async def prepare(self, copy: str | None) -> WorkPrepared:
        baseline = self.card.baseline
        if baseline is None:
            baseline = await self._check()
            self.runner.write(self.first_survey, json.dumps(await self._survey()))
        return WorkPrepared(self.card.id, self.card.attempt, baseline=baseline)

    async def tree(self) -> str:
        return survey.tree_of(await self._survey())

    async def gather(self, still_working: bool) -> Evidence:
        first = json.loads(self.runner.read(self.first_survey) or "null")
        before = await self._survey() if first is not None else None
        tree, earlier = survey.tree_of(before), self.card.evidence
        same_checks = earlier and tuple(result.check for result in earlier.results) == self.checks
        if earlier and same_checks and earlier.is_of(tree) and self.card.round.verdict is Verdict.ACCEPT:
            return earlier
        changes = survey.compare(first, before) if before is not None else []
        seen = replace(self._describe(tree, changes, self.card.folder), results=await self._check())
        if before is None or still_working or not self.checks or (after := await self._survey()) is None:
            return seen
        # Files that the checks have only added are no change to what they checked.
        added_only = not any(change.existed for change in survey.compare(before, after))
        return replace(seen, tree=survey.tree_of(after)) if added_only else seen

    async def _survey(self) -> survey.Survey | None:
        return await self.surveyor.survey(self.card.folder)

    async def _check(self) -> tuple[CheckResult, ...]:
        return await self.checker.run_all(self.checks, self.card.folder, self.project.check_wrapper)


@dataclass(frozen=True, slots=True)
class OnBranch(Site):
    """Checks run in a scratch worktree, so they see the commit and nothing that lies beside it."""

    repository: Repository
    copies: Copies

    @property
    def _inside(self) -> Path:
        """The project's folder, from the top of its repository."""
        return Path(self.project.folder).relative_to(self.repository.root)

    async def prepare(self, copy: str | None) -> WorkPrepared:
        card = self.card
        if copy is None:
            raise GitError(f"{card.seat} no longer has a worktree of {self.repository.root}.")
        folder = Path(copy)
        base = card.base or await self.repository.base(self.project.base)
        deliverables = [str(self._inside / path) for path in card.deliverables]
        await self.copies.switch(folder, card.branch, base, card.title, deliverables)
        # A first try that failed may have left the branch behind what the owner has mended since.
        catching_up = not card.rounds or card.round.may_be_the_bases_fault
        tip = await self.repository.tip(base)
        conflicts = await self.copies.catch_up(folder, base, tip) if catching_up else []
        await self._set_up(folder)
        baseline: tuple[CheckResult, ...] = ()
        # What the base branch has mended must not count as the work's doing.
        if self.checks and catching_up and not (card.evidence and card.evidence.start == tip):
            async with self.repository.scratch(tip) as scratch:
                baseline = await self._check(scratch)
        return WorkPrepared(card.id, card.attempt, base, baseline, tuple(conflicts))

    async def _set_up(self, copy: Path) -> None:
        command = self.project.setup
        if command and not self.copies.is_set_up(copy, command):
            async with self.copies.setting_up(copy, command):
                result = await self.checker.run(Check("setup", command), copy / self._inside)
                if not result.passed:
                    raise GitError(
                        f"The setup command failed: {result.output[-300:] or 'it printed nothing'}"
                    )

    async def tree(self) -> str:
        return await self.repository.tree(await self.copies.save(self.card.branch))

    async def gather(self, still_working: bool) -> Evidence:
        card, repository = self.card, self.repository
        commit = await self.copies.save(card.branch)
        diff = await repository.diff(card.base, commit)
        changes = [replace(c, path=posixpath.relpath(f"/{c.path}", f"/{self._inside}")) for c in diff.changes]
        caught_up = any(round.may_be_the_bases_fault for round in card.rounds[:-1])
        unresolved = await repository.marked_as_conflicts(diff.start, commit) if caught_up else []
        async with repository.scratch(commit) as scratch:
            seen = self._describe(await repository.tree(commit), changes, scratch / self._inside)
            seen = replace(seen, results=await self._check(scratch), unresolved=tuple(unresolved))
        return replace(seen, added=diff.added, removed=diff.removed, start=diff.start, commit=commit)

    async def build_merge(self) -> MergeBuilt:
        card, repository = self.card, self.repository
        commit = await self.copies.save(card.branch)
        built = MergeBuilt(card.id, card.attempt, await repository.tree(commit))
        if not (card.evidence and card.evidence.is_of(built.tree)):
            return built
        async with repository.scratch(await repository.tip(card.base)) as scratch:
            # The commit that was shown, since another with the same files could bring other history.
            if conflicts := await repository.merge(scratch, card.evidence.commit, f"Merge: {card.title}"):
                return replace(built, conflicts=tuple(conflicts))
            merged = await repository.git(scratch, "rev-parse", "HEAD")
            return replace(built, commit=merged, results=await self._check(scratch))

    async def _check(self, scratch: Path) -> tuple[CheckResult, ...]:
        folder, wrapper = scratch / self._inside, self.project.check_wrapper
        if self.project.setup and self.checks:
            setup = await self.checker.run(Check("setup", self.project.setup), folder, wrapper)
            if not setup.passed:
                return (setup,)
        return await self.checker.run_all(self.checks, folder, wrapper)
