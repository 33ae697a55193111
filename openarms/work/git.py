"""Runs git for OpenArms, the same way whatever the user's hooks, signing and merge settings are."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from openarms.runner import Finished, Runner
from openarms.runtime.backoff import Backoff

_TIMEOUT_SECONDS = 600
LISTING_BYTES = 256 << 20
# Another git holds a lock for a moment at most: the worker's, an editor's, or a killed daemon's.
_LOCK_TRIES = 6
_SETTINGS = {
    # A hook could reject or rewrite a commit that only preserves work, or run a worker's code unwrapped.
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "false",
    # Nobody is there to type a passphrase.
    "commit.gpgSign": "false",
    "merge.verifySignatures": "false",
    "merge.autoStash": "false",
    "rerere.enabled": "false",
    "submodule.recurse": "false",
    "maintenance.auto": "false",
}


class GitError(Exception):
    """Its text is for the person, and is mostly git's own."""


class Git:
    def __init__(self, runner: Runner, ceiling: Path) -> None:
        self.runner = runner
        # A copy that has lost its .git must not be taken for part of a repository further up.
        self._variables = {"GIT_CEILING_DIRECTORIES": str(ceiling), "GIT_TERMINAL_PROMPT": "0"}
        # Its complaint about a lock is known by its words.
        self._variables["LANGUAGE"] = "en"
        self._variables["GIT_CONFIG_COUNT"] = str(len(_SETTINGS))
        for number, (key, value) in enumerate(_SETTINGS.items()):
            self._variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    async def __call__(self, folder: Path | str, *arguments: str) -> str:
        return _output(await self.attempt(folder, *arguments))

    async def maybe(self, folder: Path | str, *arguments: str) -> str | None:
        """For a question that git answers with its exit status. None is no."""
        finished = await self.attempt(folder, *arguments)
        return _output(finished) if finished.exit_code == 0 else None

    async def names(self, folder: Path | str, *arguments: str) -> list[str]:
        """For a command that is given -z."""
        return (await self(folder, *arguments)).split("\0")[:-1]

    async def script(self, folder: Path | str, script: str, *arguments: str) -> None:
        """For git commands that pass file names between them, which need not be text."""
        _output(await self._run(folder, ["/bin/sh", "-ec", script, "sh", *arguments]))

    async def attempt(self, folder: Path | str, *arguments: str) -> Finished:
        return await self._run(folder, ["git", *arguments])

    async def identity(self, folder: Path | str) -> list[str]:
        """Options for a command that commits: none, unless git does not know who the user is."""
        if await self.maybe(folder, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"):
            return []
        return ["-c", "user.name=OpenArms", "-c", "user.email=openarms@localhost"]

    async def _run(self, folder: Path | str, command: Sequence[str]) -> Finished:
        backoff = Backoff(first=0.1)
        for _ in range(_LOCK_TRIES):
            finished = await self._to_its_end(folder, command)
            if finished.exit_code == 0 or ".lock': File exists" not in finished.errors:
                break
            await backoff.wait()
        return finished

    async def _to_its_end(self, folder: Path | str, command: Sequence[str]) -> Finished:
        """A git that is killed leaves its locks behind, so a cancellation waits for it."""
        task = asyncio.create_task(
            self.runner.run(
                command,
                cwd=folder,
                timeout=_TIMEOUT_SECONDS,
                output_limit=LISTING_BYTES,
                errors_apart=True,
                variables=self._variables,
            )
        )
        try:
            return await asyncio.shield(task)
        except OSError as error:
            raise GitError(f"git could not be run in {folder}: {error.strerror}") from error
        finally:
            if not task.done():
                await asyncio.wait([task])


def complaint(finished: Finished) -> str:
    return " ".join((finished.errors or finished.output).split()) or "git did not finish"


def _output(finished: Finished) -> str:
    if finished.exit_code != 0:
        raise GitError(complaint(finished))
    return finished.output.removesuffix("\n")
