"""openarms-hook: an agent tells OpenArms what became of a turn.

A report is a file, renamed into the spool once it is whole, so it counts even while the daemon is
down. This runs twice a turn, and so imports next to nothing.
"""

# The socket module would double the start-up time of this program.
import _socket
import os
import sys
import time

from . import paths

KINDS = ("ready", "prompt", "answer", "error", "limit")
MAX_TEXT_BYTES = 1 << 20
# A CLI's own event may hold a whole file, and more than once.
MAX_EVENT_BYTES = 16 << 20
# For a daemon that is down, before a hook leaves its request to the CLI's own dialog.
_PATIENCE_SECONDS = 60

_USAGE = """usage: openarms-hook ready|prompt|answer|error|limit|approve

Run by an agent in an OpenArms seat, with plain UTF-8 on standard input.
  ready    it can take a turn (reads no input)
  prompt   the text it was just given
  answer   its final answer
  error    the turn failed, and why
  limit    it hit a usage limit; the reset time, if known
  approve  a command that it wants to run; waits, and exits 0 only if that is allowed

The hooks of an agent CLI pass on its JSON with: openarms-hook event|wait|brief PROVIDER EVENT"""


def report(kind: str, text: bytes = b"") -> str:
    """Returns the report's name."""
    home = paths.home()
    if kind == "ready" and not os.environ.get(paths.SEAT_KEY):
        _claim_pane()
        if not paths.seat_key():
            return ""  # Its pane may be adopted later.
    # The monotonic clock is shared by all processes and is never set back, so names sort by age.
    name = f"{time.monotonic_ns():020}-{os.urandom(8).hex()}"
    final = os.path.join(paths.spool(home), name)
    if len(text) > MAX_TEXT_BYTES and kind == "answer":
        kind, text = "error", os.fsencode(keep_answer(home, name, text))
    with open(final + ".part", "wb") as file:
        file.write(f"{kind} {paths.seat_key()}\n".encode() + text[:MAX_EVENT_BYTES])
        file.flush()
        os.fsync(file.fileno())
    os.rename(final + ".part", final)
    _wake(home)
    return name


def keep_answer(home: str, name: str, text: bytes) -> str:
    with open(os.path.join(home, "state", f"answer-{name}.txt"), "wb") as kept:
        kept.write(text)
    return f"the answer is over 1 MiB, so it was left in {kept.name}"


def ask_id(name: str) -> str:
    return name.rpartition("-")[2]


def _decision(name: str, patience: float) -> tuple[bool, str]:
    """Whether a request is allowed, and what its CLI is to be told."""
    from . import client

    try:
        while (reply := client.call("ask.wait", {"ask": ask_id(name)}, patience=patience))["waiting"]:
            pass
    except client.DaemonError:
        return False, ""
    return reply["allowed"], reply["output"]


def _forward(mode: str, provider: str, event: str, *options: str) -> None:
    """A bridge may be installed for all of a user's sessions, so outside a seat this says nothing."""
    payload = sys.stdin.buffer.read()
    if paths.seat_key() and not ("--adopted" in options and os.environ.get(paths.SEAT_KEY)):
        name = report(f"{provider}:{event}", payload)
        if mode == "wait":
            sys.stdout.write(_decision(name, _PATIENCE_SECONDS)[1])
        elif mode == "brief" and not os.environ.get(paths.SEAT_KEY):
            sys.stdout.write(_briefing())


def _briefing() -> str:
    from . import client

    try:
        return str(client.describe_seat(patience=0)["briefing"])
    except client.DaemonError:
        return ""


def _approve() -> None:
    command = sys.stdin.buffer.read()
    if not 0 < len(command.strip()) <= len(command) <= MAX_TEXT_BYTES:
        sys.exit("openarms-hook: give the command on standard input, in at most 1 MiB.")
    if not _decision(report("approve", command), float("inf"))[0]:
        sys.exit("openarms-hook: that was not allowed.")


def _claim_pane() -> None:
    """A pane is adopted only for the program that said it was ready, and only while that is in front."""
    if os.path.isdir(paths.panes(paths.home())):
        with open(paths.agent_file(paths.pane_file()), "w") as file:
            file.write(str(os.getpgrp()))


def _wake(home: str) -> None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(1)
    try:
        connection.connect(paths.address(paths.socket(home)))
        connection.sendall(b'{"type":"req","id":"","method":"spool.wake"}\n')
    except OSError:
        pass  # The daemon reads the spool when it starts.
    finally:
        connection.close()


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"]):
        print(_USAGE)
        return
    forwarding = arguments[:1] in (["event"], ["wait"], ["brief"]) and len(arguments) >= 3
    if not forwarding and (len(arguments) != 1 or arguments[0] not in (*KINDS, "approve")):
        print(_USAGE, file=sys.stderr)
        sys.exit(2)
    if not (forwarding or paths.seat_key() or (arguments[0] == "ready" and os.environ.get("TMUX_PANE"))):
        sys.exit(f"openarms-hook: {paths.SEAT_KEY} is not set and no pane is adopted, so this is not a seat.")
    try:
        if forwarding:
            _forward(*arguments)
        elif arguments[0] == "approve":
            _approve()
        else:
            silent = arguments[0] == "ready" or sys.stdin.isatty()
            report(arguments[0], b"" if silent else sys.stdin.buffer.read())
    except OSError as error:
        sys.exit(f"openarms-hook: the report could not be saved: {error}")
