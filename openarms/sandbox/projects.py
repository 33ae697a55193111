"""The repository that the demo works on: the sample, a clone of a person's own, or their own as it is."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from openarms.errors import Problem
from openarms.sandbox import sample
from openarms.work import repository
from openarms.work.copies import Copies
from openarms.work.git import Git, GitError
from openarms.work.repository import Repository


async def make_sample(git: Git, folder: Path) -> Path:
    for name, text in sample.FILES.items():
        git.runner.write(folder / name, text, mode=0o644)
    await git(folder, "init", "-q", "--initial-branch=main")
    await git(folder, "add", "-f", ".")
    await git(folder, *await git.identity(folder), "commit", "-qm", "Add invoice totals")
    return folder


async def clone(git: Git, project: Path, folder: Path) -> Path:
    root = await _root_of(git, project)
    await git(root, "clone", "-q", ".", str(folder))
    await git(folder, "remote", "remove", "origin")
    if not await git(folder, "branch", "--show-current"):
        await git(folder, "switch", "-qc", "demo")
    return folder / project.relative_to(root)


@asynccontextmanager
async def borrow(git: Git, project: Path, worktrees: Path) -> AsyncIterator[Path]:
    """Afterwards the work is on the cards' branches, and git lists none of the demo's worktrees."""
    own = Repository(git, await _root_of(git, project), worktrees)
    earlier = await _branches(own)
    try:
        yield project
    finally:
        copies = Copies(own)
        for copy in copies.all():
            with suppress(GitError):
                if not await copies.save_copy(copy):
                    continue
            kept = Path(tempfile.mkdtemp(prefix="openarms-kept-"), copy.name)
            shutil.move(copy, kept)
            await git.attempt(kept, "worktree", "repair")
            print(f"Not all of the work of {copy.name} could be committed. It is kept in {kept}.")
        for worktree in own.store.glob("*/*/.git"):
            await git.attempt(own.root, "worktree", "remove", "-ff", str(worktree.parent))
        for branch in sorted(await _branches(own) - earlier):
            print(f"The branch {branch} is kept.")


async def _branches(own: Repository) -> set[str]:
    names = await own.git(own.root, "for-each-ref", "--format=%(refname:short)", "refs/heads/openarms")
    return set(names.split())


async def _root_of(git: Git, project: Path) -> Path:
    if not (root := await repository.root_of(git, project)):
        raise Problem(f"{project} is not in a git repository.")
    if not await git.maybe(root, "rev-parse", "-q", "--verify", "HEAD"):
        raise Problem(f"{root} has no commit yet.")
    return root
