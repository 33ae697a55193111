"""A `custom` agent that tests can watch and steer. Usage: puppet.py FOLDER MODE

It writes its environment, every byte that it reads and every turn that is submitted into FOLDER.
  echo    confirms a turn and answers at once with its text
  manual  confirms a turn; the test then calls tools and ends the turn in its name
  deaf    confirms nothing
  sticky  like echo, but swallows the Enter that comes straight after a paste
  slow    like echo, but swallows every Enter for a second after a paste
  judge   like echo, but first accepts any card that it is brought
  wary    like echo, but first shows two dialogs, and needs Space and then Enter
"""

import json
import os
import re
import sys
import time
import tty
from pathlib import Path

from openarms.sandbox import terminal

folder, mode = Path(sys.argv[1]), sys.argv[2]
real_read = os.read
pasted_at = []


def note(name, content):
    with (folder / name).open("ab") as file:
        file.write(content)


def watched_read(descriptor, size):
    data = real_read(descriptor, size)
    if descriptor != 0:
        return data
    note("keys", data)
    if b"\x1b[201~" in data:
        pasted_at.append(time.monotonic())
    if mode == "slow" and pasted_at and time.monotonic() - pasted_at[-1] < 1:
        return data.replace(b"\r", b"") or watched_read(descriptor, size)
    return data.replace(b"\x1b[201~\r", b"\x1b[201~") if mode == "sticky" else data


def dialog(text, key):
    terminal.show(f"\x1b[2J\x1b[H{text}")
    while not os.read(0, 100).endswith(key):
        pass


os.read = watched_read
tty.setraw(0)
note(
    "launches", json.dumps({"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}).encode() + b"\n"
)
if mode == "wary":
    dialog("이 폴더를 신뢰합니까? Press Space.", b" ")
    dialog("What is new in this version. Press Enter.", b"\r")
    terminal.show("\x1b[2J\x1b[H")
tools = terminal.Tools() if mode == "judge" else None
terminal.hook("ready")
for turn in terminal.submissions():
    if mode != "deaf":
        terminal.hook("prompt", turn)
    note("turns", json.dumps(turn).encode() + b"\n")
    if mode == "judge" and (card := re.search(r"^Card (\d+)", turn, re.MULTILINE)):
        tools.call("openarms_review", card=card[1], verdict="accept", reason="Fine.")
        terminal.hook("answer", f"Card {card[1]} is fine.")
    elif mode not in ("deaf", "manual"):
        terminal.hook("answer", "re: " + turn.partition("\n")[2])
