"""What an agent may do without a tap, because the owner has said so beforehand."""

from openarms.core.ask import Act, Permission
from openarms.core.card import Card
from openarms.core.fleet import Fleet, SeatSpec

# Anything but these could start a second command, redirect its output or hide an argument.
_PLAIN = frozenset(" -_./=:,@+%~^")


def rule_for(fleet: Fleet, seat: SeatSpec, card: Card | None, permission: Permission) -> str:
    """The name of the rule that allows this, or nothing."""
    if permission.act is Act.OWN_TOOL:
        return "own tool"
    if permission.act is Act.EDIT and permission.contained and seat.edits_freely:
        return "seat"
    if card and allowance(permission) in card.allowed:
        return "card"
    listed = fleet.project(seat.project, seat.folder).allow if permission.act is Act.COMMAND else ()
    return "project" if any(_covers(entry, permission.text.strip(" \n")) for entry in listed) else ""


def allowance(permission: Permission) -> str:
    return f"{permission.act} {permission.text}"


def _covers(entry: str, command: str) -> bool:
    if not entry.endswith(" *"):
        return command == entry
    start = entry.removesuffix("*")
    arguments = command[len(start) :]
    return f"{command} ".startswith(start) and all(c.isalnum() or c in _PLAIN for c in arguments)
