"""Our hooks among a user's own, in the shape that Claude Code and Codex share: events, groups and hooks."""

import re
from collections.abc import Mapping
from typing import Any

from openarms.seats.bridging.documents import Document

# An event, a group's index in it, and a hook's index in that group.
Position = tuple[str, int, int]

_OURS = re.compile(r"/openarms-hook'? (event|wait) .* --adopted$")


def ours(document: Document) -> dict[Position, dict[str, Any]]:
    return {position: hook for position, hook in _all(document).items() if _is_ours(hook)}


def events(document: Document) -> list[str]:
    return [event for event, groups in document.get(dict, "hooks").items() if isinstance(groups, list)]


def replace(document: Document, wanted: Mapping[str, Any]) -> dict[Position, Position]:
    """Leave just these hooks of ours, each where it was or else last. Returns where the user's now are."""
    before = _all(document)
    for event in dict.fromkeys([*wanted, *events(document)]):
        groups, unplaced = [], list(wanted.get(event, ()))
        for group in document.get(list, "hooks", event):
            theirs = [hook for hook in _hooks_in(group) if not _is_ours(hook)]
            if len(theirs) == len(_hooks_in(group)):
                groups.append(group)
            elif theirs:
                groups.append(group | {"hooks": theirs})
            elif unplaced:
                groups.append(unplaced.pop())
        document.put(groups + unplaced, "hooks", event)
    # The user's hooks keep their order, so the two lists pair off.
    old, new = ([p for p in sorted(table) if not _is_ours(table[p])] for table in (before, _all(document)))
    return dict(zip(old, new, strict=True))


def _all(document: Document) -> dict[Position, Any]:
    return {
        (event, g, h): hook
        for event in events(document)
        for g, group in enumerate(document.get(list, "hooks", event))
        for h, hook in enumerate(_hooks_in(group))
    }


def _hooks_in(group: object) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and _OURS.search(str(hook.get("command"))) is not None
