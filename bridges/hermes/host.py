"""The Hermes that loaded the plugin. What it turns out to lack is said, never passed over."""

import logging
import sys
from collections.abc import Callable
from typing import Any

from .relay import hook, paths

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


class Host:
    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._warned: set[str] = set()

    def listen(self, **callbacks: Callable[..., object]) -> bool:
        """Register all of these hooks or, if this Hermes lacks one, none."""
        # Hermes accepts any name, and never calls one that it does not know.
        known = getattr(sys.modules[type(self._ctx).__module__], "VALID_HOOKS", None)
        if known is None:
            self.warn("This Hermes does not list its hooks, so OpenArms cannot tell whether one is missing.")
        elif missing := [name for name in callbacks if name not in known]:
            for name in missing:
                self.warn(f"This Hermes has no {name} hook, so {HOOKS[name]}.")
            return False
        for name, callback in callbacks.items():
            self._ctx.register_hook(name, callback)
        return True

    def warn(self, sentence: str) -> None:
        if sentence not in self._warned:
            self._warned.add(sentence)
            logging.getLogger(__name__).warning("OpenArms: %s", sentence)
            if paths.seat_key():
                hook.report("warning", sentence.encode())
