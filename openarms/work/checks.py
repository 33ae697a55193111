"""Runs a project's commands. A check that cannot be run has failed; it never counts as passed."""

from collections.abc import Sequence
from pathlib import Path

from openarms.core.card import CheckResult
from openarms.core.fleet import Check
from openarms.runner import Runner

# The output goes to a model. Test runners sum up at the end, where most of this is kept.
OUTPUT_BYTES = 6000
_COULD_NOT_RUN = 127


class Checker:
    def __init__(self, runner: Runner, timeout: float) -> None:
        self._runner = runner
        self._timeout = timeout

    async def run_all(
        self, checks: Sequence[Check], folder: Path | str, wrapper: Sequence[str]
    ) -> tuple[CheckResult, ...]:
        return tuple([await self.run(check, folder, wrapper) for check in checks])

    async def run(self, check: Check, folder: Path | str, wrapper: Sequence[str] = ()) -> CheckResult:
        try:
            finished = await self._runner.run(
                [
                    *(word.replace("{folder}", str(folder)) for word in wrapper),
                    "/bin/sh",
                    "-c",
                    check.command,
                ],
                cwd=folder,
                timeout=self._timeout,
                output_limit=OUTPUT_BYTES,
                tethered=True,
            )
        except OSError as error:
            return CheckResult(check, _COULD_NOT_RUN, f"The check could not be started: {error}")
        return CheckResult(check, finished.exit_code, finished.output)
