"""What agy finds on disk. Whatever is malformed or misplaced is left out without a word."""

import json
import re
from pathlib import Path

GEMINI = Path.home() / ".gemini"
CONFIG, DATA = GEMINI / "config", GEMINI / "antigravity-cli"
FLAT, GROUPED = ("SessionStart", "PreInvocation", "PostInvocation", "Stop"), ("PreToolUse", "PostToolUse")


def read_json(file):
    try:
        value = json.loads(file.read_text("utf-8"))  # Refuses a BOM, as agy does.
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def hooks_in(folder):
    """(event, matcher, command, timeout, folder) for each. One bad value drops them all."""
    hooks = []
    try:
        for events in read_json(folder / "hooks.json").values():
            for event in (*FLAT, *GROUPED) if events.get("enabled", True) else ():
                entries = events.get(event, [])
                for group in entries if event in GROUPED else [{"hooks": entries}]:
                    matcher = re.compile(".*" if group.get("matcher", "") in ("", "*") else group["matcher"])
                    for hook in group["hooks"]:
                        command, timeout = hook["command"], hook.get("timeout", 30)
                        if (hook.get("type", "command"), type(command), type(timeout)) != (
                            "command",
                            str,
                            int,
                        ):
                            return []
                        hooks.append((event, matcher, command, timeout, folder))
    except (AttributeError, KeyError, TypeError, re.error):
        return []
    return hooks


def servers_in(folder, prefix=""):
    def sound(server):
        args, env = server.get("args", []), server.get("env", {})
        shaped = isinstance(args, list) and isinstance(env, dict) and not server.get("disabled")
        return shaped and all(isinstance(word, str) for word in (server.get("command"), *args, *env.values()))

    servers = read_json(folder / "mcp_config.json").get("mcpServers", {})
    return {prefix + name: server for name, server in servers.items() if sound(server)}


def skills_in(folder):
    for file in sorted(folder.glob("skills/*/SKILL.md")):
        front = re.match(r"---\n(.*?)\n---\n", file.read_text(), re.DOTALL)
        fields = dict(re.findall(r"^(\w+): *(.+)$", front[1] if front else "", re.MULTILINE))
        if {"name", "description"} <= fields.keys() and file.stat().st_size <= 24_000:
            yield f"- {fields['name']} ({file}): {fields['description']}"


def plugin_name(folder):
    name = read_json(folder / "plugin.json").get("name")
    return name if isinstance(name, str) else None


def validate(folder):
    """Prints what would load, and returns the fault, if there is one."""
    if not plugin_name(folder):
        return "Error: plugin.json is missing or has no name"
    for kind, find in (("skills", skills_in), ("mcpServers", servers_in), ("hooks", hooks_in)):
        print(f"{kind}: {len(list(find(folder)))} processed")
    return None


class Customization:
    def __init__(self, workspaces):
        self.workspaces, self.hooks, self.servers = workspaces, [], {}
        plugins = {
            folder: name for folder in sorted(CONFIG.glob("plugins/*")) if (name := plugin_name(folder))
        }
        rules = [folder / name for folder in (CONFIG, *workspaces) for name in ("AGENTS.md", "GEMINI.md")]
        skills = []
        for folder in (CONFIG, *plugins, *(workspace / ".agents" for workspace in workspaces)):
            self.hooks += hooks_in(folder)
            self.servers |= servers_in(folder, f"{plugins[folder]}_" if folder in plugins else "")
            skills += skills_in(folder)
        blocks = [f"<RULE[{file}]>\n{file.read_text()}\n</RULE[{file}]>" for file in rules if file.is_file()]
        self.prompt = "\n".join(["You are Antigravity.", *blocks, "<skills>", *skills, "</skills>"])
