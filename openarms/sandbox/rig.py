"""Points a home at the local forum and a private tmux server."""

import json
from collections.abc import Mapping

from openarms.sandbox.forum import Forum


def variables(forum: Forum, api_url: str, home: object, tmux_socket: str) -> dict[str, str]:
    """The daemon's settings, with pacing off."""
    return {
        "OPENARMS_HOME": str(home),
        "OPENARMS_TELEGRAM_API_URL": api_url,
        "OPENARMS_TELEGRAM_BOT_TOKEN": forum.token,
        "OPENARMS_TELEGRAM_CHAT_ID": str(forum.chat_id),
        "OPENARMS_TELEGRAM_OWNER_IDS": str(forum.owner.id),
        "OPENARMS_TELEGRAM_WRITES_PER_MINUTE": "0",
        "OPENARMS_TMUX_SOCKET": tmux_socket,
    }


def toml(table: Mapping[str, object], prefix: str = "") -> str:
    """A config.toml, as dotted keys. JSON's strings, numbers and arrays are TOML's too."""
    lines = []
    for key, value in table.items():
        name = prefix + json.dumps(key, ensure_ascii=False)
        if isinstance(value, Mapping):
            lines.append(toml(value, f"{name}."))
        else:
            lines.append(f"{name} = {json.dumps(value, ensure_ascii=False)}\n")
    return "".join(lines)
