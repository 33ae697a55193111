"""The two ways in which a card's files are kept: on a branch, or in place."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from openarms.core.card import Card, CheckResult, Doubt, Evidence, Touched, Verdict
from openarms.core.card_events import MergeBuilt, WorkPrepared
from openarms.core.fleet import Check, Project
from openarms.runner import Runner
from openarms.work import survey, tampering
from openarms.work.checks import Checker
from openarms.work.copies import Copies
from openarms.work.git import GitError
from openarms.work.repository import Diff, Repository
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
        # A first try that failed may have left the branch behind what the owner has mended since.
        catching_up = not card.rounds or card.round.may_be_the_bases_fault
        async with self.copies.furnishing(folder, card.branch, base, card.title, deliverables):
            tip = await self.repository.tip(base)
            conflicts = await self.copies.catch_up(folder, base, tip) if catching_up else []
            failure = await self._set_up(folder, tip) if self.project.setup else ""
        # Once the work has begun it may be the cause, and then only its worker can mend it.
        if failure and not card.rounds:
            raise GitError(f"The setup command failed: {failure}")
        baseline: tuple[CheckResult, ...] = ()
        # What the base branch has mended must not count as the work's doing.
        if self.checks and catching_up and not (card.evidence and card.evidence.start == tip):
            async with self.repository.scratch(tip) as scratch:
                baseline = await self._check(scratch)
        return WorkPrepared(card.id, card.attempt, base, baseline, tuple(conflicts), failure)

    async def _set_up(self, copy: Path, tip: str) -> str:
        """Returns the output of a failure. It runs again on a newer base, which may need other packages."""
        setup = f"{await self.repository.git(copy, 'merge-base', 'HEAD', tip)} {self.project.setup}"
        if not self.copies.is_set_up(copy, setup):
            result = await self.checker.run(Check("setup", self.project.setup), copy / self._inside)
            if not result.passed:
                return result.output[-300:] or "it printed nothing"
            self.copies.note_set_up(copy, setup)
        return ""

    async def tree(self) -> str:
        return await self.copies.saved_tree(self.card.branch)

    async def gather(self, still_working: bool) -> Evidence:
        card, repository = self.card, self.repository
        saved = await self.copies.save(card.branch)
        diff = await repository.diff(card.base, saved.commit)
        changes = [replace(c, path=posixpath.relpath(f"/{c.path}", f"/{self._inside}")) for c in diff.changes]
        async with repository.scratch(saved.commit) as scratch:
            seen = self._describe(await repository.tree(saved.commit), changes, scratch / self._inside)
            results = await self._check(scratch)
        return replace(
            seen,
            results=results,
            unresolved=tuple(await repository.marked_as_conflicts(diff.start, saved.commit)),
            touched=(*seen.touched, *(doubt for doubt in saved.doubts if _still_applies(doubt, diff))),
            set_aside=tuple(saved.set_aside[:PATHS_KEPT]),
            added=diff.added,
            removed=diff.removed,
            start=diff.start,
            commit=saved.commit,
        )

    async def build_merge(self) -> MergeBuilt:
        card, repository = self.card, self.repository
        built = MergeBuilt(card.id, card.attempt, await self.tree())
        if not (card.evidence and card.evidence.is_of(built.tree)):
            return built
        tip = await repository.tip(card.base)
        async with repository.scratch(tip) as scratch:
            # The commit that was shown, since another with the same files could merge differently.
            if conflicts := await repository.merge(scratch, card.evidence.commit, card.title):
                return replace(built, conflicts=tuple(conflicts))
            merged = await repository.squash(scratch, tip, f"{card.title}\n\nFrom the branch {card.branch}.")
            return replace(built, commit=merged, results=await self._check(scratch))

    async def _check(self, scratch: Path) -> tuple[CheckResult, ...]:
        folder = scratch / self._inside
        wrapper = (*self._own_modules_first(folder), *self.project.check_wrapper)
        if self.project.setup and self.checks:
            setup = await self.checker.run(Check("setup", self.project.setup), folder, wrapper)
            if not setup.passed:
                return (setup,)
        return await self.checker.run_all(self.checks, folder, wrapper)

    def _own_modules_first(self, folder: Path) -> tuple[str, ...]:
        """An editable install would have a Python check import the user's checkout, and pass on that."""
        if not any(self.runner.exists(folder / name) for name in ("pyproject.toml", "setup.py")):
            return ()
        source = folder / "src" if self.runner.is_folder(folder / "src") else folder
        paths = filter(None, (str(source), self.runner.environment.get("PYTHONPATH")))
        return ("env", f"PYTHONPATH={':'.join(paths)}")


def _still_applies(doubt: Touched, diff: Diff) -> bool:
    if doubt.how is not Doubt.LEFT_OUT:
        return doubt.path in diff.paths
    return not any(f"{path}/".startswith(f"{doubt.path.rstrip('/')}/") for path in diff.paths)
