"""A `custom` agent that tests can watch and steer. Usage: puppet.py FOLDER MODE

It writes its environment, every byte that it reads and every turn that is submitted into FOLDER.
  echo    confirms a turn and answers at once with its text
  manual  confirms a turn; the test then calls tools and ends the turn in its name
  deaf    confirms nothing
  sticky  like echo, but swallows the Enter that comes straight after a paste
"""

import json
import os
import sys
import tty
from pathlib import Path

from openarms.sandbox import terminal

folder, mode = Path(sys.argv[1]), sys.argv[2]
real_read = os.read


def note(name, content):
    with (folder / name).open("ab") as file:
        file.write(content)


def watched_read(descriptor, size):
    data = real_read(descriptor, size)
    if descriptor != 0:
        return data
    note("keys", data)
    return data.replace(b"\x1b[201~\r", b"\x1b[201~") if mode == "sticky" else data


os.read = watched_read
tty.setraw(0)
note(
    "launches", json.dumps({"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}).encode() + b"\n"
)
terminal.hook("ready")
for turn in terminal.submissions():
    if mode in ("manual", "echo", "sticky"):
        terminal.hook("prompt", turn)
    note("turns", json.dumps(turn).encode() + b"\n")
    if mode in ("echo", "sticky"):
        terminal.hook("answer", "re: " + turn.partition("\n")[2])
