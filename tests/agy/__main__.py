"""A stand-in for Google's Antigravity CLI, `agy`, which no package registry has: `python tests/agy`.

It follows Google's documentation and published captures of versions 1.4 and 1.5, and was never compared
with the real program. These are guesses, mostly the less convenient reading:

- where the cursor is; that an Enter within 0.1 s of a paste is lost; that Ctrl+U clears only one line;
  that Enter after an `@word` completes it; that a pasted `/` or `!` acts as a typed one;
- that a long draft shows as its last 8 lines;
- that a matcher has to match the whole tool name; that Escape kills a waiting hook;
- the name of a plugin's eager MCP tool; that `--settings` replaces whole keys;
- the wording of the system prompt and of `plugin validate`.

Unlike agy it does not retry a 429, title a conversation, show surveys, start subagents, move commands
to the background, or count /tmp as part of the workspace.
"""

import argparse
import asyncio
import json
import os
import sys
from pathlib import Path

from agent import Agent
from customization import DATA, Customization, read_json, validate
from terminal import Terminal

parser = argparse.ArgumentParser(prog="agy", allow_abbrev=False)
parser.add_argument("--version", action="version", version="1.5.18")
parser.add_argument("--conversation")
parser.add_argument("--add-dir", action="append", default=[])
parser.add_argument("--settings", default="{}")
parser.add_argument("--model", default="gemini-3.1-pro")
parser.add_argument("--dangerously-skip-permissions", action="store_true")

if sys.argv[1:3] == ["plugin", "validate"]:
    sys.exit(validate(Path(sys.argv[3] if sys.argv[3:] else ".")))
options = parser.parse_args()
given = options.settings if options.settings.startswith("{") else Path(options.settings).read_text()
settings = read_json(DATA / "settings.json") | json.loads(given)
if settings.get("modelProvider") != "gemini" or not os.environ.get("GEMINI_API_KEY"):
    sys.exit("Welcome to the Antigravity CLI. You are currently not signed in.")
workspaces = [Path(folder).absolute() for folder in (".", *options.add_dir)]
terminal = Terminal(options.model)
asyncio.run(terminal.run(Agent(options, settings, Customization(workspaces), terminal)))
