"""Bot API methods for the command menu. Each scope has its own list, and reading one never falls back."""

import re

from .chat_methods import find_chat
from .model import Json
from .refusals import bad_request, not_modelled
from .state import Forum

MAX_COMMANDS = 100
MAX_NAME = 32
MAX_DESCRIPTION = 256

_UNMODELLED_SCOPES = (
    "all_chat_administrators", "all_group_chats", "all_private_chats", "chat_administrators", "chat_member",
)  # fmt: skip


def set_my_commands(forum: Forum, params: Json) -> bool:
    scope = _scope(forum, params)
    if not isinstance(listed := params.get("commands", []), list):
        raise bad_request("can't parse commands JSON object")
    commands = dict(map(_command, listed))
    if len(listed) > MAX_COMMANDS:
        raise bad_request("BOT_COMMANDS_TOO_MUCH")
    forum.commands = forum.commands_by_scope[scope] = commands
    return True


def get_my_commands(forum: Forum, params: Json) -> list[Json]:
    commands = forum.commands_by_scope.get(_scope(forum, params), {})
    return [{"command": name, "description": description} for name, description in commands.items()]


def _scope(forum: Forum, params: Json) -> str:
    scope = params.get("scope", {"type": "default"})
    if not isinstance(scope, dict):
        raise bad_request("can't parse BotCommandScope JSON object")
    kind = str(scope.get("type"))
    if kind in _UNMODELLED_SCOPES:
        raise not_modelled(f"the {kind} scope")
    if kind not in ("default", "chat"):
        raise bad_request("can't parse BotCommandScope: Unsupported type specified")
    if kind == "chat" and (chat := find_chat(forum, scope)).is_private:
        return f"chat {chat.id}"
    return kind


def _command(raw: object) -> tuple[str, str]:
    if not isinstance(raw, dict):
        raise bad_request("can't parse BotCommand: expected an Object")
    if raw.get("is_ephemeral"):
        raise not_modelled("ephemeral commands")
    # Telegram forgives a leading slash. These lengths count characters, not UTF-16 units.
    name, description = _string(raw, "command").removeprefix("/"), _string(raw, "description")
    for what, text, limit in (
        ("command", name, MAX_NAME),
        ("command description", description, MAX_DESCRIPTION),
    ):
        if not text:
            raise bad_request(f"{what} must be non-empty")
        if len(text) > limit:
            raise bad_request(f"{what} length must not exceed {limit}")
    if not re.fullmatch(r"[a-z0-9_]+", name):
        raise bad_request("BOT_COMMAND_INVALID")
    return name, description


def _string(raw: Json, name: str) -> str:
    if name not in raw:
        raise bad_request(f"can't parse BotCommand: Can't find field \"{name}\"")
    if not isinstance(value := raw[name], str):
        raise bad_request(f'can\'t parse BotCommand: Field "{name}" must be of type String')
    return value.strip()
