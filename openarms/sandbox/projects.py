"""The repository that the demo works on: the sample, a clone of a person's own, or their own as it is."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from openarms.errors import Problem
from openarms.sandbox import sample
from openarms.work import repository
from openarms.work.git import Git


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
    return folder / project.relative_to(root)


@asynccontextmanager
async def borrow(git: Git, project: Path, worktrees: Path) -> AsyncIterator[Path]:
    """Afterwards the repository keeps the cards' branches, and lists none of the demo's worktrees."""
    root = await _root_of(git, project)
    try:
        yield project
    finally:
        for worktree in repository.store_of(worktrees, root).glob("*/*/.git"):
            await git.attempt(root, "worktree", "remove", "-ff", str(worktree.parent))


async def _root_of(git: Git, project: Path) -> Path:
    if not (root := await repository.root_of(git, project)):
        raise Problem(f"{project} is not in a git repository.")
    if not await git.maybe(root, "rev-parse", "-q", "--verify", "HEAD"):
        raise Problem(f"{root} has no commit yet.")
    return root
