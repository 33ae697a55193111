"""The workers' long-lived worktrees. Whatever lies in one is committed before it changes branch, and
nothing in one is ever cleaned away.

Which card a copy holds is kept in a file beside it, since its HEAD is the worker's to move.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from openarms.work.repository import Repository

# Left by running the code, in a project whose .gitignore does not mention them.
_CACHES = ("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "node_modules/", ".DS_Store")
_STAGE_EVERYTHING = """
git add -u
git ls-files -oz --exclude-standard --exclude-from="$1" >"$1.new"
git update-index --add -z --stdin <"$1.new"
"""
_INTERRUPTIBLE = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}


@dataclass(frozen=True, slots=True)
class _Label:
    branch: str | None = None
    message: str = "Work that belongs to no card"
    # Committed even if git ignores them.
    deliverables: Sequence[str] = ()
    # The setup command that has succeeded here, and what setup has made, which is no part of any work.
    set_up_by: str = ""
    setting_up: bool = False
    made_by_setup: list[str] = field(default_factory=list)


def copy_of(store: Path, seat: str) -> Path:
    return store / "seats" / seat


class Copies:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._git = repository.git
        self._runner = repository.git.runner
        self._lock = asyncio.Lock()

    async def ensure(self, copy: Path, base: str | None) -> None:
        """An agent's folder is fixed at launch, so it has to be there before any card is."""
        async with self._lock:
            if not self._runner.exists(copy / ".git"):
                self._write(copy, _Label())
                start = await self._repository.find(base) if base else None
                await self._repository.add_worktree(copy, start or "HEAD")

    async def switch(
        self, copy: Path, branch: str, base: str, message: str, deliverables: Sequence[str]
    ) -> None:
        """Give this copy a card's branch, taking it from the worker that had it, if another did."""
        await self.ensure(copy, base)
        async with self._lock:
            if (holder := self._holder(branch)) and holder != copy:
                await self._save(holder)
                await self._git(holder, "checkout", "-q", "--detach")
                self._vacate(holder)
            await self._save(copy)
            if holder != copy:
                self._vacate(copy)
                if not await self._repository.find(branch):
                    await self._git(copy, "branch", "--no-track", branch, await self._repository.tip(base))
                await self._git(copy, "checkout", "-q", branch, "--")
            self._write(
                copy, replace(self._read(copy), branch=branch, message=message, deliverables=deliverables)
            )

    async def save(self, branch: str) -> str:
        """The branch's commit, with all that was lying in the copy that holds it."""
        async with self._lock:
            if holder := self._holder(branch):
                await self._save(holder)
            return await self._repository.tip(branch)

    async def catch_up(self, copy: Path, base: str, tip: str) -> list[str]:
        """Bring the base branch in. Returns the files that are left in conflict for the worker."""
        async with self._lock:
            return await self._repository.merge(copy, tip, f"Merge {base}")

    def is_set_up(self, copy: Path, command: str) -> bool:
        return self._read(copy).set_up_by == command

    @asynccontextmanager
    async def setting_up(self, copy: Path, command: str) -> AsyncIterator[None]:
        """The files that appear within this are kept out of commits, even if it fails or the daemon dies."""
        self._write(copy, replace(self._read(copy), setting_up=True))
        yield
        self._write(copy, replace(await self._with_setups_files(copy), set_up_by=command))

    async def _with_setups_files(self, copy: Path) -> _Label:
        options = ("-oz", "--exclude-standard", "--directory", "--no-empty-directory")
        made = await self._git.names(copy, "ls-files", *options)
        label = self._read(copy)
        return replace(label, setting_up=False, made_by_setup=sorted({*label.made_by_setup, *made}))

    async def _save(self, copy: Path) -> None:
        if self._read(copy).setting_up:
            self._write(copy, await self._with_setups_files(copy))
        label, git = self._read(copy), self._git
        await self._stage(copy, label)
        tree = await git(copy, "write-tree")
        private, head, head_tree, on = (
            await git(
                copy, "rev-parse", "--absolute-git-dir", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD"
            )
        ).rsplit("\n", 3)
        begun = {
            command for name, command in _INTERRUPTIBLE.items() if self._runner.exists(Path(private, name))
        }
        parents = [head, *([await git(copy, "rev-parse", "MERGE_HEAD")] if "merge" in begun else [])]
        ref = f"refs/heads/{label.branch}"
        tip = await self._repository.find(label.branch) if label.branch and on != ref else None
        if tip and not await self._repository.contains(head, tip):
            # The worker has left its branch. Both lines of history are kept.
            parents.append(tip)
        commit = head
        if tree != head_tree or len(parents) > 1:
            options = [word for parent in parents for word in ("-p", parent)]
            commit = await git(
                copy, *await git.identity(copy), "commit-tree", *options, "-m", label.message, tree
            )
        if not label.branch:
            if await git(copy, "for-each-ref", "--count=1", "--contains", commit, "refs/heads"):
                return
            ref = f"refs/heads/openarms/leftovers-{copy.name}-{commit[:8]}"
        if (commit, on) != (head, ref):
            await git(copy, "update-ref", "-m", "OpenArms", ref, commit)
            await git(copy, "symbolic-ref", "HEAD", ref)
        for command in begun:
            await git(copy, command, "--quit")

    async def _stage(self, copy: Path, label: _Label) -> None:
        made = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in label.made_by_setup)
        left_out = copy.with_name(f"{copy.name}.exclude")
        self._runner.write(left_out, "\n".join([*_CACHES, *made, ""]))
        await self._git.script(copy, _STAGE_EVERYTHING, str(left_out))
        for path in label.deliverables:
            if self._runner.exists(copy / path):
                # One that git cannot take, as behind a link, shows up as missing.
                await self._git.maybe(copy, "--literal-pathspecs", "add", "-f", "--", path)

    def _holder(self, branch: str) -> Path | None:
        """The folder is listed, since the seat that had the branch may have left the configuration."""
        seats = copy_of(self._repository.store, "")
        copies = (
            seats / name.removesuffix(".json")
            for name in self._runner.names_in(seats)
            if name.endswith(".json")
        )
        return next(
            (c for c in copies if self._read(c).branch == branch and self._runner.exists(c / ".git")), None
        )

    def _vacate(self, copy: Path) -> None:
        label = self._read(copy)
        self._write(copy, _Label(set_up_by=label.set_up_by, made_by_setup=label.made_by_setup))

    def _read(self, copy: Path) -> _Label:
        return _Label(**json.loads(self._runner.read(copy.with_name(f"{copy.name}.json")) or "{}"))

    def _write(self, copy: Path, label: _Label) -> None:
        self._runner.write(copy.with_name(f"{copy.name}.json"), json.dumps(asdict(label)))
