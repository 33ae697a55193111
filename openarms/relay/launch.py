"""The first program in a seat's pane. It becomes the agent, so no shell is left behind to take a turn.

The command and its environment come in a file: tmux would parse them, and a process list would show
them.
"""

import json
import os
import signal
import sys

from . import paths

_SET_BY_TMUX = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")


def _leave_key(environment: dict[str, str]) -> None:
    file = paths.terminal_file(environment["OPENARMS_HOME"], os.getsid(0), os.ttyname(0))
    with open(file, "w") as kept:
        kept.write(environment[paths.SEAT_KEY])


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        plan = json.load(file)
    os.remove(sys.argv[1])
    _leave_key(plan["env"])
    environment = plan["env"] | {name: os.environ[name] for name in _SET_BY_TMUX if name in os.environ}
    # Python ignores these, and a program that it becomes would go on ignoring them.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.chdir(plan["cwd"])
        os.execvpe(plan["command"][0], plan["command"], environment | {"PWD": plan["cwd"]})
    except OSError as error:
        print(f"OpenArms could not start {plan['command'][0]}: {error}", file=sys.stderr)
        sys.exit(127)
