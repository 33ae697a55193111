"""What is known of a copy and of a branch beyond what git knows. It is in files, to outlast the daemon."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from openarms.core.card import Doubt, Touched
from openarms.runner import Runner


@dataclass(frozen=True, slots=True)
class Label:
    branch: str | None = None
    message: str = "Work that belongs to no card"
    # Committed even if git ignores them.
    deliverables: Sequence[str] = ()
    # Names the last setup that succeeded here.
    set_up_for: str = ""
    # Whatever changes while this is set is furniture.
    furnishing: bool = False
    # Each file's size and time, by its path.
    furniture: dict[str, str] = field(default_factory=dict)


class Labels:
    def __init__(self, runner: Runner, store: Path) -> None:
        self._runner = runner
        self._store = store

    def of(self, copy: Path) -> Label:
        return Label(**json.loads(self._runner.read(copy.with_name(f"{copy.name}.json")) or "{}"))

    def put(self, copy: Path, label: Label) -> None:
        self._runner.write(copy.with_name(f"{copy.name}.json"), json.dumps(asdict(label)))

    def change(self, copy: Path, **changes: Any) -> None:
        self.put(copy, replace(self.of(copy), **changes))

    def vacate(self, copy: Path) -> None:
        empty = Label()
        self.change(copy, branch=empty.branch, message=empty.message, deliverables=empty.deliverables)

    def doubts(self, branch: str) -> list[Touched]:
        """Seen while its work was committed. No later look could find them again."""
        stored = json.loads(self._runner.read(self._store / "doubts" / branch) or "[]")
        return [Touched(Doubt(how), path) for how, path in stored]

    def add_doubts(self, branch: str, doubts: Iterable[Touched]) -> None:
        known = self.doubts(branch)
        if len(together := dict.fromkeys([*known, *doubts])) > len(known):
            self._runner.write(
                self._store / "doubts" / branch, json.dumps([(t.how, t.path) for t in together])
            )
