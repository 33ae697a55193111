"""The Hermes that loaded the plugin. What it turns out to lack is said, never passed over."""

import importlib
import logging
import sys
from collections.abc import Callable
from typing import Any

from .relay import hook

# What is lost without each hook.
HOOKS = {
    "pre_llm_call": "no turn is confirmed or answered",
    "post_llm_call": "no answer is passed on",
    "post_api_request": "an error that a retry got past may be named as the cause of a failure",
    "api_request_error": "model errors and usage limits are not explained",
    "on_session_end": "an interrupted turn looks like a failed one",
    "transform_llm_output": "its answers may repeat OpenArms's labels",
    "pre_tool_call": "it cannot be made to ask before a dangerous command",
    "pre_approval_request": "its approvals have to be answered in the pane",
    "post_approval_response": "its approvals have to be answered in the pane",
    "pre_gateway_dispatch": "its gateway cannot hand messages to OpenArms",
}
_TOOLSET = "openarms"
_NOT_AT_A_PROMPT = {"gateway", "--gateway", "-z", "--oneshot", "-q", "--query"}

log = logging.getLogger(__name__)


def is_interactive() -> bool:
    """The gateway, one-shot runs and other subcommands load the plugin too, and may inherit a seat's key."""
    # Hermes has already taken the profile's name out of these.
    words = [word.partition("=")[0] for word in sys.argv[1:]]
    subcommand = words and not words[0].startswith("-") and words[0] != "chat"
    return not (subcommand or _NOT_AT_A_PROMPT.intersection(words) or "gateway.run" in sys.orig_argv)


class Host:
    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._warnings: list[str] = []
        self._reporting = False

    def listen(self, **callbacks: Callable[..., object]) -> bool:
        """Register all of these hooks or, if this Hermes lacks one, none."""
        # Hermes accepts any name, and never calls one that it does not know.
        known = getattr(sys.modules.get(type(self._ctx).__module__), "VALID_HOOKS", None)
        if known is None:
            self.warn("This Hermes does not list its hooks, so OpenArms cannot tell whether one is missing.")
        elif missing := [name for name in callbacks if name not in known]:
            for name in missing:
                self.warn(f"This Hermes has no {name} hook, so {HOOKS[name]}.")
            return False
        for name, callback in callbacks.items():
            self._ctx.register_hook(name, callback)
        return True

    def has_other_listeners(self, name: str) -> bool:
        hooks = getattr(getattr(self._ctx, "_manager", None), "_hooks", {})
        return len(hooks.get(name, ())) > 1

    def add_tool(self, schema: dict[str, Any], handler: Callable[..., str]) -> None:
        self._ctx.register_tool(schema["name"], _TOOLSET, schema, handler)

    def reload_tools(self) -> None:
        """A running agent keeps the tools that it was made with. This is what `/reload-mcp` does."""
        try:
            cli = self._ctx._manager._cli_ref
            if cli.enabled_toolsets and _TOOLSET not in cli.enabled_toolsets:
                cli.enabled_toolsets = [*cli.enabled_toolsets, _TOOLSET]
            refresh = importlib.import_module("tools.mcp_tool").refresh_agent_mcp_tools
            refresh(cli.agent, enabled_override=cli.enabled_toolsets)
        except Exception:
            self.warn("This Hermes cannot take OpenArms's tools while it is running. Start it again.")

    def warn(self, sentence: str) -> None:
        """The owner is told once this process is a seat. Until then there is only Hermes's log."""
        if sentence not in self._warnings:
            self._warnings.append(sentence)
            log.warning("OpenArms: %s", sentence)
            if self._reporting:
                hook.report("warning", sentence.encode())

    def report_warnings(self) -> None:
        if not self._reporting:
            self._reporting = True
            for sentence in self._warnings:
                hook.report("warning", sentence.encode())
