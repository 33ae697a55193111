"""Runs a project's checks. A check that cannot be run has failed; it never counts as passed."""

from openarms.core.actions import RunChecks
from openarms.core.events import ChecksFinished
from openarms.core.fleet import Check
from openarms.core.model import CheckResult
from openarms.runner import Runner
from openarms.runtime.outbox import Job

# The output goes to a model. Test runners sum up at the end, where most of this is kept.
OUTPUT_BYTES = 6000
_COULD_NOT_RUN = 127


class Checker:
    def __init__(self, runner: Runner, timeout: float) -> None:
        self._runner = runner
        self._timeout = timeout

    async def perform(self, job: Job[RunChecks]) -> None:
        action = job.action
        results = [await self.run(check, action.folder) for check in action.checks]
        await job.finish(ChecksFinished(action.card, action.attempt, tuple(results)))

    async def run(self, check: Check, folder: str) -> CheckResult:
        try:
            finished = await self._runner.run(
                ["/bin/sh", "-c", check.command],
                cwd=folder,
                timeout=self._timeout,
                output_limit=OUTPUT_BYTES,
                tethered=True,
            )
        except OSError as error:
            return CheckResult(check, _COULD_NOT_RUN, f"The check could not be started: {error}")
        return CheckResult(check, finished.exit_code, finished.output)
