"""A project's repository: its branches, their diffs, and scratch worktrees in which to check and merge.

`fast_forward` is the only thing here that changes a checkout of the user's.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from openarms.errors import Problem
from openarms.work.git import Git, GitError, complaint
from openarms.work.tampering import FileChange

_CONFLICT = "^<<<<<<< "
# A check has to see the whole commit, even if the user's own checkout is sparse.
_WHOLE = ("-c", "core.sparseCheckout=false")


@dataclass(frozen=True)
class Diff:
    start: str
    changes: list[FileChange]
    added: int
    removed: int

    @cached_property
    def paths(self) -> set[str]:
        return {change.path for change in self.changes}


async def root_of(git: Git, folder: Path) -> Path | None:
    """The top of the repository that this folder is part of. Lying in one, untracked, does not count."""
    if not any(git.runner.exists(above / ".git") for above in (folder, *folder.parents)):
        return None
    try:
        root = Path(await git(folder, "rev-parse", "--show-toplevel"))
        tracked = root == folder or await git.maybe(folder, "rev-parse", "-q", "--verify", "HEAD:./")
    except GitError as error:
        raise Problem(f"{folder} is in a git repository that cannot be used: {error}") from None
    return root if tracked else None


def store_of(worktrees: Path, root: Path | str) -> Path:
    """Where this repository's worktrees are kept."""
    return worktrees / f"{Path(root).name}-{hashlib.sha256(bytes(Path(root))).hexdigest()[:8]}"


class Repository:
    def __init__(self, git: Git, root: Path, worktrees: Path) -> None:
        self.git = git
        self.root = root
        self.store = store_of(worktrees, root)
        # git does not keep two commands that add worktrees out of each other's way.
        self._adding = asyncio.Lock()
        self._scratch_in_use: set[int] = set()

    async def base(self, configured: str | None) -> str:
        name = configured or await self.git(self.root, "branch", "--show-current")
        if not name:
            raise GitError(f"{self.root} is on no branch. Check one out, or set “base” for the project.")
        await self.tip(name)
        return name

    async def tip(self, branch: str) -> str:
        if commit := await self.find(branch):
            return commit
        raise GitError(
            f"{self.root} has no branch “{branch}” with a commit. If it was deleted, make it again."
        )

    async def find(self, branch: str) -> str | None:
        return await self.git.maybe(self.root, "rev-parse", "-q", "--verify", f"refs/heads/{branch}")

    async def tree(self, commit: str) -> str:
        return await self.git(self.root, "rev-parse", f"{commit}^{{tree}}")

    async def contains(self, commit: str, ancestor: str, *, seen_from: Path | None = None) -> bool:
        """`seen_from` is the worktree whose HEAD is meant."""
        question = ("merge-base", "--is-ancestor", ancestor, commit)
        return await self.git.maybe(seen_from or self.root, *question) is not None

    async def diff(self, base: str, commit: str) -> Diff:
        """What the commit changes, leaving out what it has only taken over from the base branch."""
        if not (start := await self.git.maybe(self.root, "merge-base", await self.tip(base), commit)):
            raise GitError(f"The card's branch has no history in common with “{base}”.")
        fields = iter(await self._compare(start, commit, "--raw", "--numstat"))
        changes, added, removed = [], 0, 0
        for field in fields:
            if field.startswith(":"):
                *_, digest, status = field.split()
                changes.append(FileChange(next(fields), existed=status != "A", digest=digest.strip("0")))
            elif not field.startswith("-"):  # A binary file has no lines to count.
                more, fewer, _ = field.split("\t", 2)
                added, removed = added + int(more), removed + int(fewer)
        return Diff(start, changes, added, removed)

    async def marked_as_conflicts(self, start: str, commit: str) -> list[str]:
        """The files in which the commit adds the mark of a conflict."""
        if not (added_or_removed := await self._compare(start, commit, "--name-only", f"-G{_CONFLICT}")):
            return []
        found = await self.git.maybe(self.root, "grep", "-lz", "--no-color", "-e", _CONFLICT, commit) or ""
        holding = {name.removeprefix(f"{commit}:") for name in found.split("\0")}
        return [path for path in added_or_removed if path in holding]

    async def _compare(self, start: str, commit: str, *options: str) -> list[str]:
        return await self.git.names(
            self.root, "diff-tree", "-r", "-z", "--no-renames", *options, start, commit
        )

    async def write_patch(self, start: str, commit: str, file: Path) -> None:
        await self.git(self.root, "diff-tree", "-p", "-M", "--binary", f"--output={file}", start, commit)

    async def add_worktree(self, folder: Path, commit: str, *settings: str) -> None:
        async with self._adding:
            # Forced, in case git still lists one here that has been deleted or was left half made.
            await self.git(self.root, *settings, "worktree", "add", "-qff", "--detach", str(folder), commit)

    @asynccontextmanager
    async def scratch(self, commit: str) -> AsyncIterator[Path]:
        """A worktree that holds this commit and nothing else, ignored files included."""
        number = next(number for number in count(1) if number not in self._scratch_in_use)
        self._scratch_in_use.add(number)
        folder = self.store / "scratch" / str(number)
        try:
            try:
                await self.git(folder, *_WHOLE, "checkout", "-qf", "--detach", commit)
                await self.git(folder, "clean", "-qffdx")
            except GitError:
                # It is not there yet, or a check has damaged it.
                await self.git.script("/", 'chmod -R u+rwX "$1" 2>/dev/null || :; rm -rf "$1"', str(folder))
                await self.add_worktree(folder, commit, *_WHOLE)
            yield folder
        finally:
            self._scratch_in_use.remove(number)

    async def merge(self, folder: Path, commit: str, message: str) -> list[str]:
        """Merge a commit into a worktree of ours. Returns the files in conflict, which are left so."""
        options = ("--ff", "--commit", "--no-squash", "--no-edit", "-m", message)
        finished = await self.git.attempt(folder, *await self.git.identity(folder), "merge", *options, commit)
        if finished.exit_code == 0:
            return []
        if conflicts := await self.conflicts_in(folder):
            return conflicts
        raise GitError(complaint(finished))

    async def conflicts_in(self, folder: Path) -> list[str]:
        names = await self.git.names(folder, "diff-files", "-z", "--name-only", "--diff-filter=U")
        return list(dict.fromkeys(names))

    async def squash(self, folder: Path, onto: str, message: str) -> str:
        """Make one commit of what a worktree of ours has gained, so that no earlier try goes with it."""
        commit = onto
        if (tree := await self.git(folder, "rev-parse", "HEAD^{tree}")) != await self.tree(onto):
            identity = await self.git.identity(folder)
            commit = await self.git(folder, *identity, "commit-tree", "-p", onto, "-m", message, tree)
        await self.git(folder, "update-ref", "HEAD", commit)
        return commit

    async def fast_forward(self, branch: str, commit: str) -> bool:
        """False if the branch has moved on meanwhile. git refuses to overwrite any local edit or file."""
        tip = await self.tip(branch)
        if await self.contains(tip, commit):
            return True
        if not await self.contains(commit, tip):
            return False
        if checkout := await self.checkout_of(branch):
            await self.git(
                checkout, "merge", "-q", "--ff-only", "--no-squash", "--no-overwrite-ignore", commit
            )
        else:
            # Unlike update-ref, this refuses a branch that is being rebased.
            await self.git(
                self.root, "fetch", "-q", "--no-write-fetch-head", ".", f"{commit}:refs/heads/{branch}"
            )
        return True

    async def checkout_of(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        return await self.git(self.root, "for-each-ref", "--format=%(worktreepath)", ref) or None
