"""The end of a CLI's transcript, which is JSON, a line for each entry."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from openarms.runner import Runner

# Room for the largest answer that is passed on, however it is escaped.
_TAIL_BYTES = 8 << 20


def tail(runner: Runner, file: Path | str) -> Iterator[dict[str, Any]]:
    """The first line may be cut by the limit, and the last by a write that is under way."""
    for line in runner.read_end(Path(file), _TAIL_BYTES).split(b"\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(entry := json.loads(line), dict):
                yield entry
