"""A dangerous command waits for the person, and OpenArms is told of each panel that asks them.

Hermes has no option or variable for its approval mode. Its managed-config folder is inherited by every
Hermes that the agent starts, and makes a later save drop the same keys from the user's config.yaml. So
the settings are replaced in this process's memory, and checked before each tool runs.
"""

import importlib
import json
import sys
import threading
from typing import Any

from .host import Host
from .relay import hook
from .seat import Seat

# OpenArms's own timer has to run out first, since only it can say so in the forum.
_MARGIN_SECONDS = 60
_UNENFORCED = (
    "This Hermes cannot be made to ask you before a dangerous command, so its own tools are blocked. "
    "Use a Hermes that OpenArms was tested with, or let the seat keep Hermes's own approval policy."
)


class Panels:
    """Reports `ask` and `settled` around each approval panel."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        # Hermes fires the hook before it queues a panel, and a tap must never meet another command's.
        self._showing = threading.Lock()
        self._asker: threading.Thread | None = None

    def opened(self, *, command: str, description: str = "", surface: str = "", **_: Any) -> None:
        if self._seat.taken and _is_in_the_pane(surface):
            self._showing.acquire()
            self._asker = threading.current_thread()
            hook.report("ask", json.dumps({"text": command, "reason": description}).encode())

    def closed(self, **_: Any) -> None:
        if self._asker is threading.current_thread():
            try:
                hook.report("settled")
            finally:
                self._asker = None
                self._showing.release()


def _is_in_the_pane(surface: str) -> bool:
    """Subagents and reviews give the same surface, but a plain function answers for them, not the CLI."""
    answerer = getattr(sys.modules.get("tools.terminal_tool"), "_get_approval_callback", None)
    return surface == "cli" and (answerer is None or hasattr(answerer(), "__self__"))


class ManualMode:
    def __init__(self, host: Host, seconds: float) -> None:
        self._host = host
        self._timeout = int(seconds) + _MARGIN_SECONDS
        self._replaced = False

    def impose(self) -> None:
        if not self._host.listen(pre_tool_call=self._before_tool):
            # With no way to block a tool, the only safe Hermes is one that is not running.
            self._host.report_warnings()
            raise SystemExit("OpenArms: this Hermes cannot be made to ask before a dangerous command.")
        # A model that runs its own tools reads the mode as the turn starts.
        self._host.listen(pre_llm_call=self._before_turn)

    def _before_turn(self, **_: Any) -> None:
        self._holds()

    def _before_tool(self, *, tool_name: str = "", **_: Any) -> dict[str, str] | None:
        if self._holds() or tool_name.startswith("openarms_"):
            return None
        return {"action": "block", "message": _UNENFORCED}

    def _holds(self) -> bool:
        try:
            holds = self._apply()
        except Exception:  # Hermes would swallow it, and run the tool.
            holds = False
        if not holds:
            self._host.warn(_UNENFORCED)
        return holds

    def _apply(self) -> bool:
        gate: Any = importlib.import_module("tools.approval")
        if not self._replaced:
            configured, ours = gate._get_approval_config, {"mode": "manual", "timeout": self._timeout}
            _replace(gate, "_get_approval_config", lambda: configured() | ours)
            _replace(gate, "_YOLO_MODE_FROZEN", False)
            subagents: Any = importlib.import_module("tools.delegate_tool")
            _replace(subagents, "_get_subagent_approval_callback", lambda: subagents._subagent_auto_deny)
            # The panels read a copy of the config, which is made after plugins are loaded.
            settings = sys.modules["cli"].CLI_CONFIG
            for section in ("approvals", "clarify"):
                settings[section] = (settings.get(section) or {}) | {"timeout": self._timeout}
            self._replaced = True
        return bool(gate._get_approval_mode() == "manual")


def _replace(module: object, name: str, value: object) -> None:
    """Raises if Hermes has renamed it, where a plain assignment would do nothing in silence."""
    getattr(module, name)
    setattr(module, name, value)
