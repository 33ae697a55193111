"""The workers' long-lived worktrees. A worker's changes are committed before its copy changes branch.

What was lying in a copy before the worker began is its furniture: what setup made, what an earlier card
ignored. It is no part of the work unless the worker changes it. That, and which card a copy holds, are
on its label, since its HEAD is the worker's to move.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from openarms.core.card import Doubt, Touched
from openarms.work.git import LISTING_BYTES, GitError
from openarms.work.labels import Label, Labels
from openarms.work.repository import Repository

# Left by running the code, in a project whose .gitignore does not mention them.
_CACHES = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .venv node_modules nohup.out .DS_Store"
# Through a file, since a name need not be text.
_LIST_CHANGES = f"""
git update-index -q --unmerged --refresh >/dev/null || :
git diff-files -z --name-only --ignore-submodules=none >"$1"
git ls-files -oz --exclude-standard -x {" -x ".join(_CACHES.split())} >>"$1"
"""
_CHANGED_FILES = ("diff-files", "-z", "--name-only", "--ignore-submodules")
# By the file that shows it, each command that can be left half done.
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply/rebasing": "rebase",
    "rebase-apply/applying": "am",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}


@dataclass(frozen=True, slots=True)
class Saved:
    commit: str
    # Paths start from the top of the repository. Some may no longer apply.
    doubts: Sequence[Touched]
    # Tracked files that differ from the commit only as furniture.
    set_aside: Sequence[str]


def copy_of(store: Path, seat: str) -> Path:
    return store / "seats" / seat


class Copies:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._git = repository.git
        self._runner = repository.git.runner
        self._labels = Labels(self._runner, repository.store)
        self._lock = asyncio.Lock()
        self._being_furnished: set[Path] = set()

    def all(self) -> list[Path]:
        """The folder is listed, since a seat may have left the configuration."""
        seats = copy_of(self._repository.store, "")
        return [
            seats / name
            for name in self._runner.names_in(seats)
            if self._runner.exists(seats / name / ".git")
        ]

    async def ensure(self, copy: Path, base: str | None) -> None:
        """An agent's folder is fixed at launch, so it has to be there before any card is."""
        async with self._lock:
            if not self._runner.exists(copy / ".git"):
                self._labels.put(copy, Label(furnishing=True))
                start = await self._repository.find(base) if base else None
                await self._repository.add_worktree(copy, start or "HEAD")
                await self._note_furniture(copy)

    @asynccontextmanager
    async def furnishing(
        self, copy: Path, branch: str, base: str, message: str, deliverables: Sequence[str]
    ) -> AsyncIterator[None]:
        """Give this copy a card's branch, taking it from the worker that had it, if another did."""
        await self.ensure(copy, base)
        try:
            async with self._lock:
                if (holder := self._holder(branch)) and holder != copy:
                    await self._save(holder)
                    await self._git(holder, "checkout", "-q", "--detach")
                    self._labels.vacate(holder)
                await self._save(copy)
                self._labels.change(copy, furnishing=True)
                self._being_furnished.add(copy)
                if holder != copy:
                    await self._switch(copy, branch, base)
                self._labels.change(copy, branch=branch, message=message, deliverables=deliverables)
                # Only now, so that no copy is ever on a branch that its label does not name.
                await self._git(copy, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
            yield
        finally:
            self._being_furnished.discard(copy)
            async with self._lock:
                await self._note_furniture(copy)

    async def save(self, branch: str) -> Saved:
        """The branch's commit, with all the work that was lying in the copy that holds it."""
        async with self._lock:
            set_aside = []
            if (holder := await self._save_holder(branch)) and self._labels.of(holder).furniture:
                set_aside = await self._git.names(holder, *_CHANGED_FILES)
            return Saved(await self._repository.tip(branch), self._labels.doubts(branch), set_aside)

    async def saved_tree(self, branch: str) -> str:
        """Saves as `save` does, for a caller that only has to name the content."""
        async with self._lock:
            await self._save_holder(branch)
            return await self._repository.tree(await self._repository.tip(branch))

    async def save_copy(self, copy: Path) -> Sequence[str]:
        """Returns what had to be left out."""
        async with self._lock:
            return await self._save(copy)

    async def catch_up(self, copy: Path, base: str, tip: str) -> list[str]:
        """Bring the base branch in. Returns the files that are left in conflict for the worker."""
        async with self._lock:
            return await self._bring_in(copy, tip, f"Merge {base}")

    def is_set_up(self, copy: Path, setup: str) -> bool:
        return self._labels.of(copy).set_up_for == setup

    def note_set_up(self, copy: Path, setup: str) -> None:
        self._labels.change(copy, set_up_for=setup)

    async def _save_holder(self, branch: str) -> Path | None:
        if not (holder := self._holder(branch)) or holder in self._being_furnished:
            return None
        await self._save(holder)
        return holder

    async def _switch(self, copy: Path, branch: str, base: str) -> None:
        self._labels.vacate(copy)
        if not await self._repository.find(branch):
            await self._git(copy, "branch", "--no-track", branch, await self._repository.tip(base))
        elif (checkout := await self._repository.checkout_of(branch)) and Path(checkout) != copy.resolve():
            raise GitError(f"The card's branch is checked out in {checkout}. Switch that to another branch.")
        await self._set_aside_edits(copy)
        # The work is committed, so only furniture can be in the way.
        await self._git(copy, "checkout", "-qf", "--detach", f"refs/heads/{branch}")

    async def _set_aside_edits(self, copy: Path) -> None:
        """Before tracked files are reset. What passes for furniture may have been typed during the setup."""
        if await self._git.names(copy, *_CHANGED_FILES):
            if commit := await self._git(copy, *await self._git.identity(copy), "stash", "create"):
                await self._git(
                    copy, "update-ref", f"refs/openarms/set-aside/{copy.name}-{commit[:8]}", commit
                )
            self._labels.change(copy, set_up_for="")

    async def _bring_in(self, copy: Path, commit: str, message: str) -> list[str]:
        if await self._repository.contains("HEAD", commit, seen_from=copy):
            return []
        await self._set_aside_edits(copy)
        # There and back, which clears away just the furniture that would stop the merge.
        await self._git.script(copy, 'git read-tree -u --reset "$1"; git reset -q --hard', commit)
        return await self._repository.merge(copy, commit, message)

    async def _note_furniture(self, copy: Path) -> None:
        if self._labels.of(copy).furnishing:
            # A file in conflict is the worker's to resolve.
            lying = await self._changes(copy)
            conflicts = await self._repository.conflicts_in(copy)
            furniture = {path: self._runner.signature(copy / path) for path in {*lying} - {*conflicts}}
            self._labels.change(copy, furnishing=False, furniture=furniture)

    async def _save(self, copy: Path) -> Sequence[str]:
        try:
            return await self._put_on_its_branch(copy)
        except GitError as error:
            raise GitError(f"The work in {copy} could not be committed: {error}") from None

    async def _put_on_its_branch(self, copy: Path) -> Sequence[str]:
        await self._note_furniture(copy)
        label, git = self._labels.of(copy), self._git
        left_out = await self._stage(copy, label)
        commit, on = await self._commit(copy, label)
        ref = f"refs/heads/{label.branch}"
        if not label.branch:
            if await git(copy, "for-each-ref", "--count=1", "--contains", commit, "refs/heads"):
                return left_out
            ref = f"refs/heads/openarms/leftovers-{copy.name}-{commit[:8]}"
        elif on != ref and (tip := await self._repository.find(label.branch)):
            # The worker has left its branch, or is halfway through a rebase. Both lines of work are kept.
            if await self._bring_in(copy, tip, label.message):
                await self._stage(copy, label)
            commit, on = await self._commit(copy, label)
        if on != ref:
            await git(copy, "update-ref", "-m", "OpenArms", ref, commit)
            await git(copy, "symbolic-ref", "HEAD", ref)
        return left_out

    async def _commit(self, copy: Path, label: Label) -> tuple[str, str]:
        """Returns the commit, and the ref that the copy is on. No branch but the card's is moved."""
        git = self._git
        tree = await git(copy, "write-tree")
        facts = ("--absolute-git-dir", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
        private, commit, head_tree, on = (await git(copy, "rev-parse", *facts)).rsplit("\n", 3)
        begun = {command for name, command in _UNFINISHED.items() if self._runner.exists(Path(private, name))}
        if on not in (f"refs/heads/{label.branch}", "HEAD"):
            await git(copy, "update-ref", "--no-deref", on := "HEAD", commit)
        if tree != head_tree or "merge" in begun:
            parents = ["-p", commit, *(["-p", "MERGE_HEAD"] if "merge" in begun else [])]
            commit = await git(
                copy, *await git.identity(copy), "commit-tree", *parents, "-m", label.message, tree
            )
            await git(copy, "update-ref", "-m", "OpenArms", "HEAD", commit)
        for command in sorted(begun):
            await git(copy, *await git.identity(copy), command, "--quit")
        return commit, on

    async def _stage(self, copy: Path, label: Label) -> Sequence[str]:
        changed, sides = await self._changes(copy), await self._entries(copy, "-u")
        untouched = {p for p, known in label.furniture.items() if known == self._runner.signature(copy / p)}
        work = [path for path in changed if path not in untouched]
        nested = {path for path in work if self._runner.exists(copy / path / ".git")}
        if files := [os.fsencode(path) + b"\0" for path in work if path not in nested]:
            self._runner.write(listing := copy.with_name(f"{copy.name}.changes"), b"".join(files))
            await self._git.script(
                copy, 'git update-index --add --remove --replace -z --stdin <"$1"', str(listing)
            )
        for path in label.deliverables:
            # Not a folder, in which git ignores things for good reasons.
            if self._runner.exists(copy / path) and not self._runner.is_folder(copy / path):
                # One that git cannot take, as behind a link, shows up as missing.
                await self._git.maybe(copy, "--literal-pathspecs", "add", "-f", "--", path)
        doubts = {
            Doubt.LEFT_OUT: nested,
            # The worker has staged it, most likely with `git add -A`.
            Doubt.NOT_ITS_OWN: untouched - {*changed},
            # A conflict in a binary or a deleted file leaves no marks, and looks settled.
            Doubt.ONE_SIDED: {path for _, path in sides & await self._entries(copy, "-s")}
            if sides
            else set(),
        }
        if label.branch:
            found = (Touched(how, _readable(path)) for how, paths in doubts.items() for path in sorted(paths))
            self._labels.add_doubts(label.branch, found)
        return sorted(map(_readable, nested))

    async def _entries(self, copy: Path, kind: str) -> set[tuple[str, str]]:
        """The index, as digests and paths."""
        lines = (line.partition("\t") for line in await self._git.names(copy, "ls-files", "-z", kind))
        return {(facts.split()[1], path) for facts, _, path in lines}

    async def _changes(self, copy: Path) -> list[str]:
        listing = copy.with_name(f"{copy.name}.changes")
        await self._git.script(copy, _LIST_CHANGES, str(listing))
        if (names := self._runner.read_bytes(listing, LISTING_BYTES)) is None:
            raise GitError("There are too many new files.")
        return list(dict.fromkeys(os.fsdecode(names).split("\0")[:-1]))

    def _holder(self, branch: str) -> Path | None:
        return next((copy for copy in self.all() if self._labels.of(copy).branch == branch), None)


def _readable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
